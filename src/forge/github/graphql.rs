//! What only GitHub's GraphQL API can tell or do, after its schema.

use anyhow::Result;
use serde::{Deserialize, Deserializer, de};

use super::replies::{User, author_of};
use crate::{
    forge::{
        review::{Comment, CommentId, Place},
        shape::nullable,
    },
    refusal::Code,
    text::headline,
};

/// It answers with a `PullData<ReviewedPull>`.
pub const THREADS_QUERY: &str = "
query Threads($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          isResolved path line
          comments(first: 100) { nodes { fullDatabaseId state body author { login } } }
        }
      }
    }
  }
}";

/// It answers with a `PullData<Admission>`.
pub const ADMISSION_QUERY: &str = "
query Admission($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { id reviewDecision isInMergeQueue isMergeQueueEnabled }
  }
}";

/// The fields of that query which a GitHub Enterprise from before merge queues does not have.
pub const QUEUE_FIELDS: &str = "isInMergeQueue isMergeQueueEnabled";

pub const ENQUEUE_MUTATION: &str = "
mutation Enqueue($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}";

/// A query that fails still gets the status 200. It has `errors`, and null for what it could not
/// read.
#[derive(Deserialize)]
pub struct Answer<Data> {
    data: Option<Data>,
    #[serde(default)]
    errors: Vec<QueryError>,
}

#[derive(Deserialize)]
struct QueryError {
    message: String,
}

impl<Data> Answer<Data> {
    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn complains_of(&self, words: &str) -> bool {
        self.errors
            .iter()
            .any(|error| error.message.contains(words))
    }

    pub fn refusal(&self, attempt: &str) -> anyhow::Error {
        let errors = self
            .errors
            .iter()
            .map(|error| headline(&error.message, 400));
        let refusal = Code::Forge.because(format!("gh could not {attempt}"));
        refusal.evidence(errors).into()
    }
}

#[derive(Deserialize)]
pub struct PullData<Fields> {
    repository: Option<Repository<Fields>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Repository<Fields> {
    pull_request: Option<Fields>,
}

impl<Fields> Answer<PullData<Fields>> {
    pub fn into_fields(mut self, attempt: &str) -> Result<Fields> {
        let repository = self.data.take().and_then(|data| data.repository);
        let fields = repository.and_then(|repository| repository.pull_request);
        fields.ok_or_else(|| self.refusal(attempt))
    }
}

/// What stands between a pull request and its base, besides the checks.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Admission {
    pub id: String,
    #[serde(deserialize_with = "nullable")]
    pub review_decision: Option<String>,
    #[serde(default)]
    pub is_in_merge_queue: bool,
    #[serde(default)]
    pub is_merge_queue_enabled: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReviewedPull {
    pub review_threads: Threads,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Threads {
    pub page_info: PageInfo,
    pub nodes: Vec<Thread>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PageInfo {
    pub has_next_page: bool,
    #[serde(deserialize_with = "nullable")]
    pub end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    is_resolved: bool,
    path: String,
    line: Option<u64>,
    comments: ThreadComments,
}

#[derive(Deserialize)]
struct ThreadComments {
    nodes: Vec<ThreadComment>,
}

#[derive(Deserialize)]
struct ThreadComment {
    #[serde(rename = "fullDatabaseId", deserialize_with = "big_number")]
    id: u64,
    /// `PENDING` until its author submits the review.
    state: String,
    #[serde(deserialize_with = "nullable")]
    author: Option<User>,
    body: String,
}

impl Thread {
    pub fn into_open_comments(self) -> Vec<Comment> {
        if self.is_resolved {
            return Vec::new();
        }
        let place = Place {
            path: self.path,
            line: self.line,
        };
        self.comments
            .nodes
            .into_iter()
            .filter(|comment| comment.state != "PENDING")
            .map(|comment| Comment {
                id: CommentId::Line(comment.id),
                author: author_of(comment.author),
                place: Some(place.clone()),
                body: comment.body,
            })
            .collect()
    }
}

/// A `BigInt` is sent as text.
fn big_number<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    String::deserialize(from)?
        .parse()
        .map_err(de::Error::custom)
}
