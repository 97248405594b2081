import pytest

from atline.data import read_table


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Save text or bytes as meat.csv, and read that."""
    path = tmp_path_factory.mktemp("tables") / "meat.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read
