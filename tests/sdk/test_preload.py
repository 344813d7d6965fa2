import subprocess
import sys

CHORES_OF_CHECK = """
import sys
from ghostlab.servers.checking import _AFTER_DISCOVERY
from ghostlab._internal.lab.preload import _chores

late = "ghostlab_reporting.handlers.report_run"
print(late in sys.modules)
for chore in _chores(_AFTER_DISCOVERY):
    chore()
print(late in sys.modules)
"""


def test_the_chores_of_check_load_what_it_had_put_off():
    """They run in the background, where a chore that fails would go unseen."""
    done = subprocess.run([sys.executable, "-c", CHORES_OF_CHECK], capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["False", "True"], done.stderr
