"""The set-up form, sent as a browser would send it."""

from html.parser import HTMLParser
from urllib.parse import urlencode


class _Controls(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.values, self.options = {}, {}
        self._name = self._tag = self._option = None
        self.feed(html[html.index('<form id="setup"') :])

    def handle_starttag(self, tag, attributes):
        given, self._tag = dict(attributes), tag
        if tag == "input" and "name" in given:
            if given.get("type") != "checkbox" or "checked" in given:
                self.values.setdefault(given["name"], []).append(given.get("value", "on"))
        elif tag in ("select", "textarea"):
            self._name = given["name"]
            self.values[self._name] = [""]
        elif tag == "option":
            self._option = given["value"]
            if "selected" in given:
                self.values[self._name] = [self._option]

    def handle_data(self, text):
        if self._tag == "textarea":
            self.values[self._name] = [text.removeprefix("\n")]
        elif self._tag == "option":
            self.options.setdefault(self._name, {})[text] = self._option

    def handle_endtag(self, tag):
        self._tag = None


class SetupForm:
    def __init__(self, app, audit):
        """`audit` is as the API describes it, and its latest job is set up."""
        self._client = app.client
        self.address = f"/audits/{audit['id']}/jobs/{audit['job']['id']}/setup"
        self._take(app.client.get(self.address))

    def _take(self, reply):
        assert reply.status_code == 200, reply.text
        self.html, self._controls = reply.text, _Controls(reply.text)

    def __getitem__(self, name):
        return self._controls.values[name][0]

    def send(self, changes):
        values = self._controls.values | changes
        body = urlencode(values, doseq=True, errors="surrogatepass").replace("%0A", "%0D%0A")
        return self._client.post(self.address, content=body, follow_redirects=False)

    def set(self, changes=None, /, **more):
        self._take(self.send((changes or {}) | more))
        return self

    def pick(self, name, label):
        (value,) = (v for text, v in self._controls.options[name].items() if text.startswith(label))
        return self.set({name: value})

    def start(self):
        """Import, and return the id of the audit."""
        reply = self.send({"action": "import"})
        assert reply.status_code == 303, reply.text
        return int(reply.headers["location"].split("/")[2])
