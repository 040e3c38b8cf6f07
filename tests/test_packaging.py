import configparser
from pathlib import Path

import hf_difficulty as hd

ROOT = Path(__file__).parents[1]


def setup_cfg():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    return config


def test_the_wheel_lists_every_package_and_data_file():
    """An editable install finds what a wheel would leave out."""
    config = setup_cfg()
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("hf_difficulty/**/__init__.py")}
    assert packages <= set(config["options"]["packages"].split())
    shipped = {
        path
        for package, patterns in config["options.package_data"].items()
        for pattern in patterns.split(",")
        for path in ROOT.joinpath(*package.split(".")).glob(pattern.strip())
    }
    assert {path for path in ROOT.glob("hf_difficulty/**/*.*") if path.suffix not in (".py", ".pyc")} <= shipped


def test_every_public_name_loads_and_is_documented():
    assert [name for name in hd.__all__ if not getattr(hd, name).__doc__] == []
