#!/bin/sh
# Three workers: REPO_URL=... sbatch --array=1-3 slurm.sbatch
# Two minutes before the time runs out, the worker is told to hand its work back.
#SBATCH --job-name=vx-worker
#SBATCH --time=4:00:00
#SBATCH --signal=B:TERM@120
set -eu
cd "$(mktemp -d)"
git clone -q -c user.name=worker -c user.email=worker@example.com "$REPO_URL" repo
cd repo
exec git-vx work --once
