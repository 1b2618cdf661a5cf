name: Test and package

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux build runs only where glibc is at least as new as the builder's.
          - { system: linux, runner: ubuntu-latest, container: "python:3.11-bookworm" }
          - { system: windows, runner: windows-latest }
          - { system: macos, runner: macos-latest }
    steps:
      - name: Keep line endings as committed
        if: matrix.system == 'windows'
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        if: matrix.system != 'linux'
        with:
          python-version: "3.12"
      - name: Install NSIS, and show Qt's offscreen platform where the fonts are
        if: matrix.system == 'windows'
        run: |
          choco install nsis --no-progress --yes
          echo "QT_QPA_FONTDIR=C:/Windows/Fonts" >> "$GITHUB_ENV"

      - name: Lint
        if: matrix.system == 'linux'
        run: python packaging/dev.py lint
      - name: Test
        run: python packaging/dev.py test
      - name: Build, smoke-test and package
        run: python packaging/dev.py package

      - name: Install, smoke-test and remove the .deb
        if: matrix.system == 'linux'
        run: |
          apt-get update
          apt-get install --yes ./dist/installers/*.deb
          desktop-file-validate /usr/share/applications/kvgui.desktop
          grep 'kvprofile=kvgui.desktop' /usr/share/applications/mimeinfo.cache
          .venv/bin/python packaging/smoke_test.py /usr/bin/kvgui
          apt-get remove --yes kvgui
          test ! -e /usr/lib/kvgui
      - name: Install, smoke-test and uninstall
        if: matrix.system == 'windows'
        shell: pwsh
        run: |
          $folder = "$env:LOCALAPPDATA\Programs\kvgui"
          Start-Process -Wait (Get-Item dist\installers\*-setup.exe) /S
          .venv\Scripts\python packaging\smoke_test.py "$folder\kvgui.com"
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          Start-Process -Wait "$folder\uninstall-kvgui.exe" /S
          if (Test-Path $folder) { throw "The uninstaller left files in $folder" }
      - name: Mount and smoke-test the .dmg
        if: matrix.system == 'macos'
        run: |
          hdiutil attach -mountpoint "$RUNNER_TEMP/image" dist/installers/*.dmg
          codesign --verify --deep "$RUNNER_TEMP/image/kvgui.app"
          .venv/bin/python packaging/smoke_test.py "$RUNNER_TEMP/image/kvgui.app/Contents/MacOS/kvgui"

      - uses: actions/upload-artifact@v5
        with:
          name: kvgui-${{ matrix.system }}
          path: dist/installers/
          compression-level: 0
          if-no-files-found: error
