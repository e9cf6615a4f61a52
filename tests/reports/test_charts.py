"""Marks stand where the labels of their axes say, read back from the SVG."""

from xml.etree import ElementTree

import pytest

from app.reports.charts import (
    Mark,
    Panel,
    Plot,
    Scale,
    Series,
    plot_chart,
    row_chart,
    small_multiples,
)


@pytest.fixture(params=["wide", "narrow"])
def shape(request):
    return request.param


def read(drawing, shape="wide"):
    """The place of each text by its alignment and words, the markers' places, and the size."""
    (image,) = getattr(drawing(), shape)
    root = ElementTree.fromstring(image)

    def place(element):
        return float(element.get("x")), float(element.get("y"))

    texts = {
        (group.get("text-anchor"), each.text): place(each)
        for group in root.iter("g")
        for each in group.findall("text")
    }
    size = [float(part) for part in root.get("viewBox").split()[2:]]
    return texts, [place(each) for each in root.iter("use")], size


def test_a_dot_is_beside_its_name_and_above_its_value(shape):
    panel = Panel("Rate", [Series([0.2, None, 0.6])], percent=True)
    texts, dots, _ = read(row_chart(["a", "b", "c"], [panel]), shape)
    for (x, y), name, label in zip(dots, "ac", ["20%", "60%"], strict=True):
        assert x == pytest.approx(texts["middle", label][0], abs=0.02)
        assert y == pytest.approx(texts["end", name][1], abs=4)


@pytest.mark.parametrize("small", [False, True])
def test_a_point_is_level_with_its_value_on_both_axes(small, shape):
    marks, x, y = [Mark("points", [10, 30], [1, 0])], Scale("x"), Scale("y", "share")
    images = small_multiples(["a"], [marks], x, y) if small else plot_chart(Plot(marks, x, y))
    texts, points, _ = read(images, shape)
    for (across, down), label, share in zip(points, ["10", "30"], ["100%", "0%"], strict=True):
        assert across == pytest.approx(texts["middle", label][0], abs=0.02)
        assert down == pytest.approx(texts["end", share][1], abs=4)


def test_both_axes_show_the_power_of_ten_that_their_labels_leave_out():
    marks = [Mark("points", [0, 4e-7], [0, 5e9])]
    texts, (_, (x, y)), _ = read(plot_chart(Plot(marks, Scale(""), Scale(""))))
    assert {("end", "1e−7"), ("end", "1e9")} <= texts.keys()
    assert (x, y) == pytest.approx((texts["middle", "4.0"][0], texts["end", "5"][1]), abs=4)


@pytest.mark.parametrize("name", ["W" * 99, "北" * 99, "القاهرة" * 20, "\ufdfd" * 99, "‱" * 99])
def test_wide_names_leave_room_for_the_panels(name):
    panels = [Panel(title, [Series([0, 1])]) for title in "ab"]
    texts, dots, (width, height) = read(row_chart([name, "short"], panels))
    across = [x for x, _ in dots]
    assert 150 < texts["end", "short"][0] < across[0]
    assert across == sorted(across)
    assert across[1] - across[0] > 50
    assert all(0 < x < width and 0 < y < height for x, y in [*texts.values(), *dots])


@pytest.mark.parametrize("mark", ["line", "points", "path", "steps", "area"])
def test_a_plot_with_nothing_to_draw_still_has_its_axes(mark):
    marks = [Mark(mark, [], [], "nothing", low=[], high=[])]
    texts, _, _ = read(plot_chart(Plot(marks, Scale("x", "whole"), Scale("y", "percent"))))
    assert {("middle", "0"), ("end", "0%")} <= texts.keys()


def test_long_names_keep_every_word(shape):
    names = [
        f"Native Hawaiian or Other Pacific Islander × {origin} × {number}"
        for origin in ("Not Hispanic or Latino", "Hispanic or Latino")
        for number in range(15)
    ]
    panels = [Panel(title, [Series([0.5] * len(names))]) for title in "abc"]
    marks = [[Mark("points", [0], [0])]] * len(names)
    for drawing in (row_chart(names, panels), small_multiples(names, marks, Scale(""), Scale(""))):
        images = getattr(drawing(), shape)
        text = " ".join(" ".join(ElementTree.fromstring(image).itertext()) for image in images)
        assert len(images) > 1
        assert [name for name in names if name not in text] == []


def test_a_phone_gets_the_panels_one_above_the_other_with_text_of_11_pixels():
    panels = [Panel(title, [Series([0, 1])]) for title in "abc"]
    texts, dots, (width, height) = read(row_chart(["x", "y"], panels), "narrow")
    assert 8.5 * (390 - 32) / width >= 11
    down = [y for _, y in dots]
    assert down == sorted(set(down)) and len(down) == 6
    assert all(0 < x < width and 0 < y < height for x, y in texts.values())
