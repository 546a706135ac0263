"""Lines of ucx_perftest that name a server, typed on n1."""

from harness import RIG, Test

ON_N1 = [RIG, "on", "n1"]


class Pasted(Test):
    def test_the_server_is_the_second_rank(self):
        for server in ("n2", "10.99.0.2"):
            run = self.launch(server, "-t", "tag_bw", "-s", "4096", "-n", "100", "-p", "13338", launcher=ON_N1, env={"UCX_TLS": "tcp"})
            self.assertMeasured(run.cases)
            self.assertEqual(run.cases[0]["hosts"], ["n1", "n2"])
            self.assertEqual([host["env"] for host in run.result["hosts"].values()], [{"UCX_TLS": "tcp"}] * 2)

    def test_a_login_keeps_no_variables_but_those_passed_on(self):
        login = self.folder / self.write("login", f'#!/bin/sh\nunset UCX_TLS PERFTEST_LAUNCHED\nexec {RIG} shell "$@"\n')
        login.chmod(0o755)
        run = self.launch("n2", "-t", "tag_lat", "-n", "100", launcher=ON_N1,
                          env={"UCX_TLS": "tcp", "OMPI_MCA_plm_rsh_agent": str(login), "PRTE_MCA_plm_ssh_agent": str(login)})
        self.assertEqual(run.result["hosts"]["n2"]["env"], {"UCX_TLS": "tcp"})
