# Builds each image on a hosted runner, and compiles every kernel inside it. Neither needs a GPU.
name: images
on:
  workflow_dispatch:
  push:
    branches: [main]
    paths: ["Dockerfile.*", "locks/**", "kernels/**", ".github/workflows/images.yml"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
          - { lock: cuda12, archs: "sm_70,sm_75,sm_80,sm_90" }
          - { lock: cuda13, archs: "sm_75,sm_80,sm_90,sm_100,sm_120" }
          - { lock: rocm, archs: "gfx908,gfx90a,gfx942,gfx1030,gfx1100,gfx1201" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - name: Make room for ROCm
        run: sudo rm -rf /usr/share/dotnet /usr/local/lib/android /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
      - name: Build, compile and measure the CPU
        env:
          LOCK: ${{ matrix.lock }}
          ARCHS: ${{ matrix.archs }}
        run: |
          tag=$(python3 bootstrap.py build --lock "$LOCK")
          docker run --rm --network none --env XDG_CACHE_HOME=/cache "$tag" compile --arch "$ARCHS"
          python3 bootstrap.py run --arch cpu --quick --image "$tag"
