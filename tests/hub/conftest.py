import pytest

from tests.audit.helpers import make_audit
from tests.hub.helpers import hub, without_pictures  # noqa: F401


@pytest.fixture(scope="session")
def audit(tmp_path_factory):
    return make_audit(tmp_path_factory.mktemp("audit"), with_votes=True)
