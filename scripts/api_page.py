"""A protoc plugin that writes the contracts, with their comments, as api.md."""

import re
import sys
from collections.abc import Iterator, Sequence

from google.protobuf.compiler.plugin_pb2 import CodeGeneratorRequest, CodeGeneratorResponse
from google.protobuf.descriptor_pb2 import DescriptorProto as Message
from google.protobuf.descriptor_pb2 import EnumDescriptorProto as Enum
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto as File
from google.protobuf.descriptor_pb2 import ServiceDescriptorProto as Service

HEAD = """\
<!-- Generated from proto/ by scripts/generate. Do not edit. -->

# API reference

The gRPC contracts of Capstan. Call them with [grpcurl](grpcurl.md) or a [generated client](clients.md). In JSON a field
may also be spelt in lowerCamelCase, and `bytes` are base64.
"""
ORDER = ["build", "plan", "diff", "apply", "history", "live", "inspect", "control", "access", "common"]


def anchor(full_name: str) -> str:
    """Names repeat between packages, so an anchor has both."""
    return full_name.removeprefix(".capstan.").replace(".v1.", "-").lower()


def link(full_name: str) -> str:
    if not full_name.startswith(".capstan."):
        return f"`{full_name[1:]}`"
    return f"[{full_name.rpartition('.')[2]}](#{anchor(full_name)})"


def type_of(field: Field, message: Message) -> str:
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{message.name}.{entry.name}"):
            return "map of " + " to ".join(type_of(part, entry) for part in entry.field)
    name = link(field.type_name) if field.type_name else Field.Type.Name(field.type).removeprefix("TYPE_").lower()
    if field.label == Field.LABEL_REPEATED:
        return f"list of {name}"
    if field.proto3_optional:
        return f"optional {name}"
    return f"{name}, one of `{message.oneof_decl[field.oneof_index].name}`" if field.HasField("oneof_index") else name


class Page:
    """The sections of one file. A path is how protoc says which declaration a comment belongs to."""

    def __init__(self, file: File) -> None:
        self.file = file
        self._comments = {tuple(place.path): place.leading_comments for place in file.source_code_info.location}

    def comment(self, *path: int) -> str:
        pieces = re.split("(`[^`]*`)", self._comments.get(path, "").replace("\n ", "\n").strip())
        return "".join(piece if piece.startswith("`") else re.sub(r"[\\*<$]", r"\\\g<0>", piece) for piece in pieces)

    def services(self) -> Iterator[str]:
        for index, service in enumerate(self.file.service):
            rows = [
                [f"`{it.name}`", _side(it.input_type, it.client_streaming), _side(it.output_type, it.server_streaming)]
                for it in service.method
            ]
            path = File.SERVICE_FIELD_NUMBER, index, Service.METHOD_FIELD_NUMBER
            yield self._section(service.name, path, ["Method", "Request", "Reply"], rows)

    def types(self) -> Iterator[str]:
        for index, message in enumerate(self.file.message_type):
            rows = [[f"`{field.name}`", type_of(field, message)] for field in message.field]
            path = File.MESSAGE_TYPE_FIELD_NUMBER, index, Message.FIELD_FIELD_NUMBER
            yield self._section(message.name, path, ["Field", "Type"], rows)
        for index, enum in enumerate(self.file.enum_type):
            path = File.ENUM_TYPE_FIELD_NUMBER, index, Enum.VALUE_FIELD_NUMBER
            yield self._section(enum.name, path, ["Value"], [[f"`{value.name}`"] for value in enum.value])

    def _section(self, name: str, path: tuple[int, int, int], header: list[str], rows: Sequence[list[str]]) -> str:
        text = f'### <a id="{anchor(f".{self.file.package}.{name}")}"></a>{name}\n\n{self.comment(*path[:2])}\n'
        if not rows:
            return text
        meanings = [" ".join(self.comment(*path, index).split()).replace("|", r"\|") for index in range(len(rows))]
        table = [[*header, "Meaning"], ["---"] * (len(header) + 1)]
        table += [[*row, meaning] for row, meaning in zip(rows, meanings, strict=True)]
        return text + "\n" + "".join(f"| {' | '.join(row)} |\n" for row in table)


def _side(full_name: str, streams: bool) -> str:
    return ("stream of " if streams else "") + link(full_name)


def sections(files: Sequence[File]) -> Iterator[str]:
    packages = sorted({file.package for file in files}, key=lambda package: ORDER.index(package.split(".")[1]))
    yield HEAD
    yield "".join(f"- [{package}](#{package.replace('.', '')})\n" for package in packages)
    for package in packages:
        pages = [Page(file) for file in sorted(files, key=lambda file: not file.service) if file.package == package]
        yield f"## {package}\n\n{''.join(page.comment(File.PACKAGE_FIELD_NUMBER) for page in pages)}\n"
        for page in pages:
            yield from page.services()
            yield from page.types()


def main() -> None:
    request = CodeGeneratorRequest.FromString(sys.stdin.buffer.read())
    files = [file for file in request.proto_file if file.name in request.file_to_generate]
    response = CodeGeneratorResponse(supported_features=CodeGeneratorResponse.FEATURE_PROTO3_OPTIONAL)
    response.file.add(name="api.md", content="\n".join(sections(files)))
    sys.stdout.buffer.write(response.SerializeToString())


if __name__ == "__main__":
    main()
