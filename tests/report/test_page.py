import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from report_tables import AGAINST, FAILED, MEASURED, PREDICTED, trials, write_results
from tilewright.records.changes import Ablation, Change
from tilewright.records.layout import TargetFiles, summary_path
from tilewright.records.results import Placement, PlanRow, SummaryRow, VariantRow
from tilewright.records.tables import write_table
from tilewright.report.headline import baseline_name
from tilewright.report.page import write_report


class Page(HTMLParser):
    """The report's tags, its links, and the text of each section."""

    def __init__(self, results):
        super().__init__()
        self.tags, self.links, self._sections = set(), [], [""]
        write_report(results)
        self.feed((results / "report.html").read_text(encoding="utf-8"))
        _, self.overview, *self.findings = (" ".join(text.split()) for text in self._sections)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        if tag == "section":
            self._sections.append("")

    def handle_data(self, data):
        self._sections[-1] += data


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return Page(write_results(tmp_path_factory.mktemp("results")))


def test_a_note_on_a_pointer_shows_its_code_as_code(tmp_path):
    row = replace(MEASURED, pointers=("Pass `u[n << 1:]`.",))
    write_results(tmp_path)
    write_table(summary_path(tmp_path), SummaryRow, [row], {})
    assert "Pass u[n << 1:]." in Page(tmp_path).findings[0]


def test_a_kernel_leads_with_its_answer_and_then_explains_it(page):
    expected = [
        "9.60 ms on Xeon 8488C, which is 25% of this machine's limit",
        "The baseline is Tilewright's untuned translation. It takes 120 ms",
        "12.5\N{MULTIPLICATION SIGN}",
        "11.9 to 13.2",
        'tilewright.load(results, "blur", target="cpu") kernel(in_, out, N)',
        "make -C blur/cpu/best",
        "Run 4 rows together.",
        "plan 2 of 2. Solver status: time limit, with a gap of 2.5%",
        "each element is read 9 times",
        "does 480 million floating-point operations, and must move 19.1 MiB",
        "19.1 MiB that it touches fit in L3",
        "at least 2.40 ms, a limit that is set by the arithmetic. The winner reaches 25%",
        "Variants tried: 5. Passed the check: 3.",
        "1 gave a wrong result",
        "out[3] is 1, not 2",
        "1 crashed",
        "blur.cu:7:3",
    ]
    places = [page.findings[0].index(text) for text in expected]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((2.2, 2.6), ""),
        ((0.9, 2.6), "Neither is clearly faster. "),
        ((0.3, 0.5), "is the faster. "),
    ],
)
def test_the_users_own_function_becomes_the_headline(tmp_path, interval, verdict):
    row = replace(AGAINST, against_speedup_low=interval[0], against_speedup_high=interval[1])
    page = Page(write_results(tmp_path, [row]))
    assert (
        "measured 2.40\N{MULTIPLICATION SIGN} the speed of your plain.c: blur" in page.findings[0]
    )
    assert f"{verdict or ') '}Yours takes 23.0 ms, and the winner takes 9.60 ms" in page.findings[0]
    assert "2.40" in page.overview and "12.5" not in page.overview
    assert b"speed-up over your own function" in (tmp_path / "figures/speedup.svg").read_bytes()


@pytest.mark.parametrize(
    ("target", "subject", "name"),
    [
        ("cuda", "program", "your program as written"),
        ("cuda", "mechanism", "Tilewright's untuned kernel"),
        ("cpu", "program", "Tilewright's untuned translation"),
    ],
)
def test_the_baseline_is_the_users_only_where_they_wrote_it(target, subject, name):
    assert baseline_name(replace(MEASURED, target=target, subject=subject)) == name


def test_noise_is_marked_and_an_earlier_releases_roof_gives_no_share(tmp_path):
    row = replace(MEASURED, noise="others ran", roofline=replace(MEASURED.roofline, least_ms=0.0))
    page = Page(write_results(tmp_path, [row]))
    assert "noisy others ran" in page.findings[0] and "9.60 ms noisy" in page.overview
    assert "Tune it again" in page.findings[0] and "25%" not in page.findings[0]


def test_a_change_claims_a_gain_only_if_its_interval_does(tmp_path):
    found = Ablation(1.8, 1.7, 1.9), Ablation(1.2, 0.9, 1.4, changes=2), Ablation(0.8, 0.7, 0.9)
    changes = tuple(Change(f"Step {n}.", without=it) for n, it in enumerate(found))
    (text,) = Page(write_results(tmp_path, [replace(MEASURED, changes=changes)])).findings
    assert "Step 0. Without this, the winner takes 1.80" in text
    assert "Step 1. Leaving the 2 changes of this kind out made no clear difference." in text
    assert "Step 2. It did not pay: without this, the winner takes 0.800" in text


def test_a_runner_up_shows_how_it_differs_from_the_winner(page):
    assert "rows = 2" in page.findings[0]
    assert "lanes" not in page.findings[0]


def test_a_prediction_is_never_worded_as_a_measurement(page):
    measured, predicted, _ = page.findings
    assert "Not measured" in predicted
    assert not re.search(r"\d\N{MULTIPLICATION SIGN}|Measured|Median", predicted)
    assert "~0.111 ms" in predicted
    assert not re.search(r"(?<![~\d.])[\d.]+ ms(?!, predicted)", predicted)
    assert "0.111" not in page.overview
    assert "777" not in measured


def test_a_cuda_winner_shows_what_it_needs(page):
    for text in ("Registers per thread72", "Spills per thread16 B", "8 KiB", "37.5%"):
        assert text in page.findings[1]
    assert "Registers" not in page.findings[0]


def test_a_failed_kernel_gives_its_cause_and_no_way_to_load_it(page):
    assert FAILED.message in page.findings[2]
    assert "tilewright.load" not in page.findings[2]


def test_the_page_needs_no_other_file(page):
    assert any(link.startswith("data:image/svg") for link in page.links)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert not page.tags & {"script", "link", "iframe"}


def test_a_kept_baseline_claims_no_gain(tmp_path):
    row = replace(MEASURED, variant="general", speedup=1.0, speedup_low=1.0, speedup_high=1.0)
    page = Page(write_results(tmp_path, [row]))
    assert "No variant beat the baseline" in page.findings[0]
    assert "The winner comes from no plan" in page.findings[0]
    assert "baseline kept" in page.overview


def test_each_device_shows_only_its_own_measurements(tmp_path):
    def own_trials(row):
        return trials(row)[: 5 if row is MEASURED else 3]

    page = Page(write_results(tmp_path, [MEASURED, replace(MEASURED, device="Epyc")], own_trials))
    assert "Variants tried: 5." in page.findings[0]
    assert "Variants tried: 3." in page.findings[1]
    assert "Epyc" in page.overview


def test_users_text_stays_text(tmp_path):
    text = "<script>$(touch x) `<iframe>` {{ 7 * 7 }} $\\frac$ 核"
    row = replace(MEASURED, kernel=text, device=text, message=text, obstacles=(text,))
    row = replace(row, arguments=(text,), variant=text)

    def hostile_trials(row):
        return [replace(trial, variant=text, message=text) for trial in trials(row)]

    write_results(tmp_path, [row, replace(FAILED, message=text)], hostile_trials)
    files = TargetFiles(tmp_path, text, "cpu")
    plan = PlanRow(0, {text: text}, (Placement(text, text, text, 1, text),), 1.0, text, 0.0)
    write_table(files.plans, PlanRow, [plan], {})
    variant = VariantRow(text, 0, "[]", (text,), {text: text}, 1.0)
    write_table(files.variants, VariantRow, [variant], {})
    page = Page(tmp_path)
    assert not page.tags & {"script", "iframe"}
    assert f"make -C '{text}/cpu/best'" in page.findings[0]
    assert text in page.findings[1]


@pytest.mark.parametrize("rows", [[], [FAILED], [PREDICTED]])
def test_a_summary_alone_makes_a_page(tmp_path, rows):
    write_table(summary_path(tmp_path), SummaryRow, rows, {})
    assert len(Page(tmp_path).findings) == len(rows)
