- id: tctx
  name: tctx
  description: Runs the tests that a commit reaches. tctx must be on PATH.
  entry: tctx hook-run pre-commit
  language: system
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: tctx-pre-push
  name: tctx
  description: Runs the tests that the pushed commits reach. tctx must be on PATH.
  entry: tctx hook-run pre-push
  language: system
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0
