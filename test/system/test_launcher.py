"""What perftest does about Open MPI's settings. MPI's own log says which pml it tried."""

import re

from harness import QUICK, Test, mpirun


class Settings(Test):
    def setUp(self):
        super().setUp()
        for name in ("site", ".openmpi"):
            (self.folder / name).mkdir()
        self.write("site/openmpi-mca-params.conf", "")

    def tried(self, *options, own_site=True, **env):
        """The pml components that MPI loaded in a run, which must succeed."""
        site = {"OPAL_SYSCONFDIR": str(self.folder / "site")} if own_site else {}
        run = self.launch("run", self.spec(dict(transport="null", metric="rate")), *QUICK, launcher=mpirun(*options),
                          env={"HOME": str(self.folder), "OMPI_MCA_pml_base_verbose": "10", **site, **env})
        self.assertMeasured(run.cases)
        return set(re.findall(r"found loaded component (\w+)", run.out + run.err))

    def test_quick_start_where_nothing_is_chosen(self):
        self.assertEqual(self.tried(own_site=False), {"ob1"})
        self.write("site/openmpi-mca-params.conf", "# btl = self\npml = ^ucx\nbtl = ^uct, openib\nrmaps_base_oversubscribe=1")
        self.assertEqual(self.tried(), {"ob1"})

    def test_a_choice_stands_wherever_it_is_made(self):
        """As in Mellanox's settings, ob1 has no way to a peer, and only UCX has."""
        through_ucx = {"OMPI_MCA_opal_common_ucx_tls": "any", "OMPI_MCA_opal_common_ucx_devices": "any"}
        for name, text in (("site/openmpi-mca-params.conf", "btl = self\n"), ("site/openmpi-mca-params-override.conf", "btl=self"),
                           (".openmpi/mca-params.conf", "--mca btl self\n"), ("site/openmpi-mca-params.conf", "btl = ^vader,sm,tcp,uct,ofi,openib\n")):
            with self.subTest(name=name, text=text):
                self.write(name, text)
                self.assertIn("ucx", self.tried(**through_ucx))
                self.write(name, "")
        self.assertIn("ucx", self.tried("--mca", "btl", "self", **through_ucx))
        self.assertIn("ucx", self.tried(OMPI_MCA_mca_base_param_files=str(self.folder / self.write("more", "btl = self\n")), **through_ucx))

    def test_settings_that_cannot_be_found_may_hold_a_choice(self):
        (self.folder / "site/openmpi-mca-params.conf").unlink()
        self.assertGreater(self.tried(), {"ob1"})
