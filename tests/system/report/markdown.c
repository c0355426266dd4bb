#include "harness.h"

SYSTEM_SUITE(markdown);

Test(markdown, a_forge_shows_every_name_as_it_is_and_makes_no_markup_of_it) {
    if (run("command -v cmark-gfm").status != 0)
        cr_skip_test("cmark-gfm is missing; ./dev oracles installs it");
    run_ok(
        "/usr/bin/python3 - <<'END'\n"
        "import subprocess, xml.etree.ElementTree as tree\n"
        "names = ['plain_name', 'a|b', 'a\\\\|b', '`tick`', '``', '*bold*', '__init__', '~~x~~',\n"
        "         '<img src=x>', '[a](b)', '![a](b)', '&lt;', 'https://example.com', '@octo',\n"
        "         'www.example.com', 'a@example.com', '#12', ':smile:', 'end\\\\', '物理演算']\n"
        "def run(*words, text=None):\n"
        "    return subprocess.run(words, input=text, check=True, stdout=-1).stdout\n"
        "run('profctl', 'record', '-o', 'run.profd', '--', 'odd-names', *names, 'two\\nlines')\n"
        "def shown(*options):\n"
        "    text = run('profctl', 'query', '--db=run.profd', '--format=markdown', *options)\n"
        "    html = run('cmark-gfm', '--unsafe', '-e', 'table', '-e', 'autolink', '-e',\n"
        "               'strikethrough', text=text)\n"
        "    page = tree.fromstring(b'<body>' + html + b'</body>')\n"
        "    tags = {node.tag for node in page.iter()}\n"
        "    assert tags <= set('body h3 p table thead tbody tr th td code'.split()), html\n"
        "    return page\n"
        "page = shown('--top=0')\n"
        "column = [node.text for node in page.iter('th')].index('ZONE')\n"
        "cells = [''.join(row[column].itertext()).removesuffix(' ~')\n"
        "         for row in page.find('table/tbody')]\n"
        "assert sorted(cells) == sorted(names + ['two\\\\nlines']), cells\n"
        "assert {'@octo', '#12', ':smile:'} <= {node.text.removesuffix(' ~')\n"
        "                                       for node in page.iter('code')}\n"
        "for name in names:\n"
        "    assert f\"matches '{name}'\" in ''.join(shown('--process', name).itertext()), name\n"
        "END");
}
