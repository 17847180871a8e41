"""Bouts as an ELAN annotation file, version 3.0."""

from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from headcam.outputs.exports.common import first_video, tiers, without_controls
from headcam.results.storage import Result

SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
# The schema wants a date, and a true one would make every export differ.
NO_DATE = "1970-01-01T00:00:00+00:00"


def elan(result: Result) -> bytes:
    root = Element(
        "ANNOTATION_DOCUMENT", SCHEMA, AUTHOR="headcam", DATE=NO_DATE, FORMAT="3.0", VERSION="3.0"
    )
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    video = first_video(result)
    # ELAN takes what follows "file:" for a path, so it would not find "my%20video.mp4".
    SubElement(
        header,
        "MEDIA_DESCRIPTOR",
        MEDIA_URL=without_controls(unquote(video.absolute().as_uri())),
        RELATIVE_MEDIA_URL=f"./{without_controls(video.name)}",
        MIME_TYPE="video/mp4" if video.suffix.lower() == ".mp4" else "video/*",
    )
    slots, count = SubElement(root, "TIME_ORDER"), 0
    for tier in tiers(result):
        element = SubElement(
            root, "TIER", LINGUISTIC_TYPE_REF="headcam", TIER_ID=tier.name, ANNOTATOR="headcam"
        )
        for span_ms in tier.spans_ms:
            count += 1
            start, end = f"ts{2 * count - 1}", f"ts{2 * count}"
            for slot, time_ms in zip((start, end), span_ms, strict=True):
                SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time_ms))
            annotation = SubElement(
                SubElement(element, "ANNOTATION"),
                "ALIGNABLE_ANNOTATION",
                ANNOTATION_ID=f"a{count}",
                TIME_SLOT_REF1=start,
                TIME_SLOT_REF2=end,
            )
            SubElement(annotation, "ANNOTATION_VALUE").text = without_controls(tier.value)
    slots[:] = sorted(slots, key=lambda slot: int(slot.attrib["TIME_VALUE"]))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(count)
    SubElement(
        root,
        "LINGUISTIC_TYPE",
        LINGUISTIC_TYPE_ID="headcam",
        TIME_ALIGNABLE="true",
        GRAPHIC_REFERENCES="false",
    )
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True))
