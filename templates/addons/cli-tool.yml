summary: A command-line tool in TypeScript, with oclif
folder: cli
setup: npm ci --ignore-scripts
gates:
  build: npm run build
  # oclif's posttest script runs the linter.
  test: npm test
rules: |
  - `{{folder}}/` is an oclif program: one command is one file in `src/commands/`, with a test that runs it.
  - Results go to stdout, and progress and errors to stderr. A failure exits with a code other than 0.
  - No command asks a question unless stdin is a terminal. Flags and output that have been released stay as they are.
title: Scaffold the command-line tool
scaffold: |
  npx --yes oclif@4 generate {{folder}} --yes --package-manager npm --module-type ESM
  cd {{folder}}
finish: |
  - Name the package and its program after this project, and keep one example command with its test.
