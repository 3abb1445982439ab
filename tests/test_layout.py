"""The folders show the design, and the tests' folders are the package's."""

from collections import Counter

from project import ROOT

PACKAGE, TESTS = ROOT / "scripts" / "tilewright", ROOT / "tests"


def test_no_folder_has_more_than_fifteen_modules():
    modules = (path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py")
    counts = Counter(path.parent for path in modules)
    assert {folder: count for folder, count in counts.items() if count > 15} == {}


def test_each_folder_of_tests_is_one_of_the_package():
    folders = {path.parent.relative_to(TESTS) for path in TESTS.rglob("test_*.py")}
    strays = {str(folder) for folder in folders if not (PACKAGE / folder).is_dir()}
    assert strays == {"benchmarks", "released"}
