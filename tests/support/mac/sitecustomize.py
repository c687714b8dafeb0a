"""On `PYTHONPATH`, this makes a process take itself for a Mac. See `support.fake_coreml`."""

import platform
import sys


class PatchCoreML:
    """Waits for our session to be imported, since most processes never import coremltools."""

    def find_spec(self, name, path, target=None):
        if name == "wordspan.backends.coreml.session":
            from support.fake_coreml import install

            install()


platform.mac_ver = lambda: ("15.1", ("", "", ""), "arm64")
sys.meta_path.insert(0, PatchCoreML())
