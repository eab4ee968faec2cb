# The README's two commands on three systems, and both ways to fork. This workflow has never been
# run on GitHub. The full check, which has been run on Linux alone, is .ci/run.
name: ci

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  sh:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Score the agent
        run: |
          python3 -m venv .venv && . .venv/bin/activate && pip install -e . && support-eval
      - name: Hold the score, and leave the next command a fresh machine
        run: .venv/bin/support-eval --fail-under 19 && rm -r .venv
      - name: Run the tests
        run: |
          python3 -m venv .venv && . .venv/bin/activate && pip install -e ".[test]" && pytest

  forks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Try a clone without the extras, and a starter
        run: .ci/forks

  powershell:
    runs-on: windows-latest # `py` chooses among the runner's Pythons, as it does on a laptop
    timeout-minutes: 45
    defaults:
      run:
        shell: powershell # 5.1, which comes with Windows; `pwsh` would be 7
    steps:
      - uses: actions/checkout@v5
      - name: Score the agent
        run: |
          py -m venv .venv; if ($?) { $env:Path = "$PWD\.venv\Scripts;$env:Path"; pip install -e .; if ($?) { support-eval } }
      - name: Hold the score, and leave the next command a fresh machine
        run: .venv\Scripts\support-eval --fail-under 19; if ($?) { Remove-Item -Recurse -Force .venv }
      - name: Run the tests
        run: |
          py -m venv .venv; if ($?) { $env:Path = "$PWD\.venv\Scripts;$env:Path"; pip install -e ".[test]"; if ($?) { pytest } }
