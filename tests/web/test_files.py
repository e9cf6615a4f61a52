"""The page that takes a file."""

import html
import re


def test_a_file_that_is_not_utf_8_gets_a_choice_of_encodings_with_previews(client):
    file = {"file": ("staff.csv", "name,town\nMüller,Besançon\nAl,Bath\n".encode("cp1252"))}
    refused = client.post("/files/new", files=file)
    choices = dict(re.findall(r'name="/encoding" value="(.*?)"> <span>(.*?)<', refused.text))
    assert refused.status_code == 422
    assert html.unescape(choices["windows-1252"]) == "Müller, Besançon (Western European)"
    assert "Müller" not in choices["windows-1251"]
    chosen = {"/encoding": "windows-1252", "/encoding~": ""}
    read = client.post("/files/new", files=file, data=chosen, follow_redirects=True)
    assert "<td>Besançon</td>" in read.text
