"""A workbench page as a browser without scripts sees it, over plain HTTP."""

from html.parser import HTMLParser
from urllib.parse import quote

from app.web.marks import mark_name

AS_A_BROWSER = {"Accept": "text/html"}


class Page(HTMLParser):
    """`values` has what the page's form would send, and `errors` each field's error by its id."""

    def __init__(self, client, response):
        super().__init__()
        self.client, self.response, self.url = client, response, response.url
        self.values, self.options, self.links, self.errors = {}, {}, {}, {}
        self.text, self.tags, self.ids = "", set(), []
        self._name = self._field = self._tag = self._href = None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        self.tags.add(tag)
        self.ids += [named["id"]] if "id" in named else []
        self._tag, self._href = (tag, named.get("class")), named.get("href")
        if named.get("id", "").endswith("-notes"):
            self._field = named["id"].removesuffix("-notes").partition("-")[2]
        if tag in ("input", "select", "textarea"):
            self._name = named.get("name")
            self.values.setdefault(self._name, [])
        if tag in ("input", "option"):
            is_choice = tag == "option" or named.get("type") in ("radio", "checkbox")
            self.options.setdefault(self._name, []).append(named.get("value"))
            if not is_choice or "checked" in named or "selected" in named:
                self.values[self._name].append(named.get("value", "on" * is_choice))

    def handle_endtag(self, tag):
        self._tag = self._href = None

    def handle_data(self, text):
        self.text += text
        if self._href:
            self.links[text] = self.url.join(self._href)
        if self._tag == ("p", "error"):
            self.errors[self._field] = text
        if self._tag == ("textarea", None):
            self.values[self._name].append(text)

    def follow(self, link):
        return visit(self.client, self.links[link])

    def send(self, answers=(), do="run", **options):
        """Post the form with some answers changed. Each must be on the page."""
        values = dict(self.values)
        for name, answer in dict(answers).items():
            answer = answer if isinstance(answer, list) else [answer]
            offered = self.options.get(name) or () if name in values else None
            assert offered is not None, f"{name} is not among {list(values)}"
            values[name] = [quote(each, safe="") if len(offered) > 1 else each for each in answer]
        response = self.client.post(
            self.url, data=values | {"do": do}, headers=AS_A_BROWSER, **options
        )
        return Page(self.client, response)

    def choose(self, *steps):
        """Give answers one after another, as each brings up further fields."""
        page = self
        for answers in steps:
            page = (
                page.send(do=answers) if isinstance(answers, str) else page.send(answers, "refresh")
            )
        return page

    @property
    def job(self):
        """The address in the API of the job that this redirect leads to."""
        assert self.response.status_code == 303, self.errors or self.text
        return f"/v1/jobs/{self.response.headers['Location'].rpartition('/')[2]}"


def marked(field, column, **marks):
    """The answers that mark a column's values, as in marked(..., yes=["Hired"], no=["Out"])."""
    return {
        mark_name(field, column, value): mark for mark, values in marks.items() for value in values
    }


def visit(client, address):
    return Page(client, client.get(address, headers=AS_A_BROWSER, follow_redirects=True))
