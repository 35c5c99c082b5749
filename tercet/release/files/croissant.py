"""Croissant 1.0 metadata, with one record set for each Parquet file."""

import json
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from tercet.core.scheme import Scheme
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.layout import file_checksum
from tercet.formats.release.manifest import Manifest
from tercet.release.files.card import licence_address

_TERMS = (
    "citeAs column data dataType examples extract field fileObject fileProperty fileSet format "
    "includes isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated "
    "replace samplingRate separator source subField transform"
)
_CONTEXT = {
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    **{term: f"cr:{term}" for term in _TERMS.split()},
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
}
_TYPES = {"string": "sc:Text", "int64": "sc:Integer", "double": "sc:Float", "bool": "sc:Boolean"}


def render_croissant(folder: Path, files: list[str], manifest: Manifest, scheme: Scheme) -> str:
    meanings = {
        one.name: ", ".join(f"{n} = {label}" for n, label in enumerate(one.labels))
        if GOLD_COLUMNS[one.kind].numbers_labels
        else GOLD_COLUMNS[one.kind].card_note
        for one in scheme.targets
    }
    total = sum(manifest.splits.values())
    about = manifest.description or f"{total:,} texts, labelled for {', '.join(meanings)}."
    creator = manifest.curator.get("creator")
    optional = {
        "license": licence_address(manifest.licence) or manifest.licence,
        "url": manifest.curator.get("url"),
        "creator": creator and {"@type": "sc:Organization", "name": creator},
        "citeAs": manifest.curator.get("citation"),
        "rai:annotatorDemographics": manifest.curator.get("annotators"),
        "rai:dataLimitations": manifest.curator.get("limits"),
    }
    document = {
        "@context": {"@language": "en", **_CONTEXT},
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": manifest.name,
        "description": f"{manifest.notice} {about}".strip(),
        "version": manifest.version,
        "datePublished": manifest.created,
        "inLanguage": manifest.languages,
        **{key: value for key, value in optional.items() if value},
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": name,
                "name": name,
                "contentUrl": name,
                "contentSize": f"{(folder / name).stat().st_size} B",
                "encodingFormat": "application/x-parquet",
                "sha256": file_checksum(folder / name),
            }
            for name in files
        ],
        "recordSet": [
            _record_set(
                name, pq.read_schema(folder / name), meanings if name.startswith("data/") else {}
            )
            for name in files
        ],
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _record_set(file: str, schema: pa.Schema, meanings: Mapping[str, str]) -> dict[str, object]:
    name = Path(file).stem
    fields = [
        _field(
            f"{name}/{column.name}",
            column.type,
            {"fileObject": {"@id": file}, "extract": {"column": column.name}},
            meanings.get(column.name),
        )
        for column in schema
    ]
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": fields}


def _field(
    name: str, kind: pa.DataType, source: dict[str, object], meaning: str | None = None
) -> dict[str, object]:
    listed = pa.types.is_list(kind)
    kind = kind.value_type if listed else kind
    field: dict[str, object] = {"@type": "cr:Field", "@id": name, "name": name}
    field |= {} if meaning is None else {"description": meaning}
    repeated = {"repeated": True} if listed else {}
    if not pa.types.is_struct(kind):
        return field | {"dataType": _TYPES[str(kind)], **repeated, "source": source}
    parts = [
        _field(
            f"{name}/{quote(part.name)}",
            part.type,
            source | {"transform": {"jsonPath": json.dumps(part.name, ensure_ascii=False)}},
        )
        for part in kind
    ]
    return field | {**repeated, "subField": parts}
