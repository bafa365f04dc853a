# Three workers. The Secret vx-worker holds REPO_URL and the keys of the agents.
# The image needs git, git-vx, the agents, and whatever your checks run.
apiVersion: batch/v1
kind: Job
metadata:
  name: vx-workers
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # A worker that is told to end pushes what its soldiers have committed.
      terminationGracePeriodSeconds: 60
      containers:
        - name: worker
          image: your-image-with-git-vx
          envFrom:
            - secretRef:
                name: vx-worker
          command:
            - sh
            - -ec
            - |
              cd "$(mktemp -d)"
              git clone -q -c user.name=worker -c user.email=worker@example.com "$REPO_URL" repo
              cd repo
              exec git-vx work --once
