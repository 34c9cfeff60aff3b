"""Links the modules in assets/host/ and a manifest into one classic script."""

import json
import re
import zlib
from collections.abc import Iterator
from importlib.resources import files

from rcssmin import cssmin
from rjsmin import jsmin

from nca_viewer.export.web.manifest import Manifest

IMPORT_STATEMENT = re.compile(r'^import \{[^}]*\} from "\./(.+)";$', re.MULTILINE)
EXPORT_KEYWORD = re.compile(r"^export ", re.MULTILINE)
BASE64_KEYS = "weights", "positionWeights", "encodedImages"


def read_asset(path: str) -> str:
    """Return the text of a file, by its `path` within assets/."""
    return files("nca_viewer.assets").joinpath(path).read_text(encoding="utf-8")


def compute_checksum(text: str) -> str:
    """Return the CRC-32 of `text` as eight hexadecimal digits."""
    return f"{zlib.crc32(text.encode()):08x}"


def build_script(manifest: Manifest) -> str:
    """Return a minified script that registers the export that `manifest` describes."""
    host_script = jsmin("".join(_read_modules("main.js", set())))
    manifest = manifest | {
        "css": cssmin(read_asset("host/element.css")),
        "hostHash": compute_checksum(host_script),
    }
    # gzip compresses the base64 values best when they are adjacent.
    items = sorted(manifest.items(), key=lambda item: item[0] in BASE64_KEYS)
    manifest_json = json.dumps(dict(items), separators=(",", ":"))
    # No string may close an enclosing <script>, or open an HTML comment inside it.
    manifest_json = re.sub("<(?=[/!])", r"\\u003c", manifest_json)
    return f'(() => {{\n"use strict";\n{host_script}\nregisterExport({manifest_json});\n}})();\n'


def _read_modules(file_name: str, visited_names: set[str]) -> Iterator[str]:
    """Yield a module after its dependencies. They share a scope, so their names must be unique."""
    visited_names.add(file_name)
    source_code = read_asset(f"host/{file_name}")
    for dependency in IMPORT_STATEMENT.findall(source_code):
        if dependency not in visited_names:
            yield from _read_modules(dependency, visited_names)
    yield EXPORT_KEYWORD.sub("", IMPORT_STATEMENT.sub("", source_code))
