"""Prints an address for each route of Label Studio's own URL table, with ``{}`` for each id."""

import os
import re
import sys

from label_studio import server

sys.path.insert(0, server.LS_PATH)
os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"


def addresses(patterns, start="/"):
    from django.utils.regex_helper import normalize

    for one in patterns:
        path = start + re.sub(r"%\(\w+\)s", "{}", normalize(one.pattern.regex.pattern)[0][0])
        yield from addresses(one.url_patterns, path) if hasattr(one, "url_patterns") else [path]


if __name__ == "__main__":
    import django
    from django.urls import get_resolver

    django.setup()
    print(*sorted(set(addresses(get_resolver().url_patterns))), sep="\n")
