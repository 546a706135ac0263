# For a repository of UCX: fails a pull request that is slower than its base.
# The runner needs UCX's build tools, Open MPI, and perftest's source tree at $PERFTEST_SOURCE, built
# with `contrib/quickstart run`. That also installs GLib and the other libraries that a worker needs.
name: performance
on: pull_request
jobs:
  gate:
    runs-on: self-hosted
    env:
      PERFTEST_SOURCE: /opt/perftest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old
      - uses: actions/checkout@v4
        with:
          path: new
      - name: Build both sides
        run: |
          for side in old new; do
            (cd $side && ./autogen.sh && ./contrib/configure-release --prefix="$PWD/install" && make -j"$(nproc)" install)
            "$PERFTEST_SOURCE/contrib/build-worker" $side/install worker-$side
          done
      - name: Compare
        run: |
          status=0
          mpirun -np 2 "$PERFTEST_SOURCE/build/perftest" ab "$PERFTEST_SOURCE/contrib/examples/gate.yaml" \
            --a-worker worker-old --b-worker worker-new --markdown summary.md --html report.html || status=$?
          cat summary.md >>"$GITHUB_STEP_SUMMARY"
          if [ $status = 4 ]; then echo "::warning::the comparison was inconclusive"; else exit $status; fi
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: perftest
          path: report.html
