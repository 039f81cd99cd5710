"""Sets of ports and addresses, and the two selector languages."""

import random

import pytest

from preflight.policy.addresses import addresses_of, cidr_names, parse_cidr
from preflight.policy.calico_selectors import SelectorError, parse_selector, rename_label
from preflight.policy.ports import ALL_PORTS, describe_ports, parse_ports, port_names
from preflight.policy.selectors import Labels
from preflight.policy.spans import intersect, spans_of, subtract, union


def test_spans_behave_as_sets():
    rng = random.Random(1)

    def as_spans(numbers):
        return spans_of((number, number) for number in numbers)

    for _ in range(500):
        first, second = ({*rng.sample(range(20), rng.randrange(20))} for _ in range(2))
        left, right = as_spans(first), as_spans(second)
        assert union(left, right) == as_spans(first | second)
        assert intersect(left, right) == as_spans(first & second)
        assert subtract(left, right) == as_spans(first - second)


def test_ports_are_named_as_in_the_json_format():
    ports = union(parse_ports("80"), parse_ports("udp/5000-5100"))
    assert port_names(ports) == ["TCP/80", "UDP/5000-5100"]
    assert port_names(ALL_PORTS) == ["all"]
    assert describe_ports(subtract(ALL_PORTS, ports)) == "all ports but TCP/80, UDP/5000-5100"
    assert [parse_ports(text) for text in ("0", "65536", "9-8", "icmp/1", "")] == [None] * 5


def test_address_families_stay_apart():
    assert cidr_names(addresses_of(["::/0", "0.0.0.0/0"])) == ["0.0.0.0/0", "::/0"]
    assert cidr_names(parse_cidr("10.1.2.3/24").spans) == ["10.1.2.0/24"]
    assert not parse_cidr("10.1.2.3/24").strict


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", True),
        ("all()", True),
        ("global()", False),
        ("app == 'web'", True),
        ('app=="db"', False),
        ("missing != 'x'", True),
        ("missing not in {'x'}", True),
        ("app in {'db', 'web',}", True),
        ("app in {}", False),
        ("has(a/b.c) && !has(missing)", True),
        ("!!has(app)", True),
        ("app == 'db' && has(x) || has(app)", True),
        ("app == 'db' && (has(x) || has(app))", False),
        ("!(app == 'web' && has(x))", True),
        ("!(app == 'web' || has(x))", False),
        ("app starts with 'w' && app ends with 'b' && app contains 'e'", True),
        ("!missing contains 'e'", True),
        ("in in {'x'} || has == 'x'", False),
    ],
)
def test_calico_selectors(text, expected):
    assert parse_selector(text).matches(Labels({"app": "web", "a/b.c": ""})) is expected


@pytest.mark.parametrize(
    "text", ["app = 'web'", "app == web", "has(a)\n&& has(b)", "(has(a)", "a in 'x'", "(" * 5000]
)
def test_calico_selectors_that_do_not_parse(text):
    with pytest.raises(SelectorError, match="is expected at character"):
        parse_selector(text)


def test_labels_that_are_not_known_give_no_answer():
    labels = Labels({"app": "web"}, complete=False)
    assert parse_selector("has(x)").matches(labels) is None
    assert parse_selector("has(x) || has(app)").matches(labels) is True
    assert parse_selector("has(x) && app == 'db'").matches(labels) is False


def test_renaming_a_label_leaves_values_alone():
    assert rename_label("name == 'name' && has(names)", "name", "k") == "k == 'name' && has(names)"
