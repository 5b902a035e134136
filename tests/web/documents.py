"""Reads what the service writes, as a browser or GitHub would."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

from markdown_it import MarkdownIt

_VOID = {"meta", "link", "input", "img", "br", "hr"}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, {name: value or "" for name, value in attrs})
        if tag in _VOID:
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def parse_html(source):
    """An ElementTree element. Tags that do not nest properly fail the test."""
    parser = _Parser()
    parser.feed(f"<document>{source}</document>")
    return parser.tree.close()


def parse_markdown(source):
    return parse_html(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source))


def words(element):
    return " ".join("".join(element.itertext()).replace("\N{WORD JOINER}", "").split())


def with_class(root, name):
    return [element for element in root.iter() if name in element.get("class", "").split()]


def by_id(root, id_):
    return root.find(f".//*[@id='{id_}']")


def rows_of(table):
    return [[words(cell) for cell in row] for row in table.findall("tbody/tr")]


def table_with(root, column):
    return next(table for table in root.iter("table") if column in map(words, table.findall("thead/tr/th")))


def error_beside(page, field):
    assert by_id(page, field).get("aria-invalid") == "true"
    return words(with_class(by_id(page, by_id(page, field).get("aria-describedby")), "error")[0])
