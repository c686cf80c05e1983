from capstan.build.v1 import follow_pb2 as _follow_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from capstan.plan.v1 import change_pb2 as _change_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DiffRequest(_message.Message):
    __slots__ = ("entry", "revisions", "live", "markdown")
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    MARKDOWN_FIELD_NUMBER: _ClassVar[int]
    entry: _follow_pb2.Entry
    revisions: _follow_pb2.Revisions
    live: bool
    markdown: bool
    def __init__(self, entry: _Optional[_Union[_follow_pb2.Entry, _Mapping]] = ..., revisions: _Optional[_Union[_follow_pb2.Revisions, _Mapping]] = ..., live: _Optional[bool] = ..., markdown: _Optional[bool] = ...) -> None: ...

class Owner(_message.Message):
    __slots__ = ("object", "entry", "cluster")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    entry: str
    cluster: str
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., entry: _Optional[str] = ..., cluster: _Optional[str] = ...) -> None: ...

class ImageChange(_message.Message):
    __slots__ = ("before", "after")
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    before: str
    after: str
    def __init__(self, before: _Optional[str] = ..., after: _Optional[str] = ...) -> None: ...

class Difference(_message.Message):
    __slots__ = ("owner", "change", "moved_from", "group", "data_loss", "immutable_fields", "images", "version_labels")
    OWNER_FIELD_NUMBER: _ClassVar[int]
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    MOVED_FROM_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    DATA_LOSS_FIELD_NUMBER: _ClassVar[int]
    IMMUTABLE_FIELDS_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    VERSION_LABELS_FIELD_NUMBER: _ClassVar[int]
    owner: Owner
    change: _change_pb2.Change
    moved_from: Owner
    group: int
    data_loss: str
    immutable_fields: _containers.RepeatedScalarFieldContainer[str]
    images: _containers.RepeatedCompositeFieldContainer[ImageChange]
    version_labels: int
    def __init__(self, owner: _Optional[_Union[Owner, _Mapping]] = ..., change: _Optional[_Union[_change_pb2.Change, _Mapping]] = ..., moved_from: _Optional[_Union[Owner, _Mapping]] = ..., group: _Optional[int] = ..., data_loss: _Optional[str] = ..., immutable_fields: _Optional[_Iterable[str]] = ..., images: _Optional[_Iterable[_Union[ImageChange, _Mapping]]] = ..., version_labels: _Optional[int] = ...) -> None: ...

class Remark(_message.Message):
    __slots__ = ("owner", "text")
    OWNER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    owner: Owner
    text: str
    def __init__(self, owner: _Optional[_Union[Owner, _Mapping]] = ..., text: _Optional[str] = ...) -> None: ...

class Unrendered(_message.Message):
    __slots__ = ("owner", "causes", "touched", "declaration")
    OWNER_FIELD_NUMBER: _ClassVar[int]
    CAUSES_FIELD_NUMBER: _ClassVar[int]
    TOUCHED_FIELD_NUMBER: _ClassVar[int]
    DECLARATION_FIELD_NUMBER: _ClassVar[int]
    owner: Owner
    causes: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    touched: bool
    declaration: _containers.RepeatedCompositeFieldContainer[_change_pb2.Change]
    def __init__(self, owner: _Optional[_Union[Owner, _Mapping]] = ..., causes: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ..., touched: _Optional[bool] = ..., declaration: _Optional[_Iterable[_Union[_change_pb2.Change, _Mapping]]] = ...) -> None: ...

class Highlight(_message.Message):
    __slots__ = ("topic", "detail", "objects", "count")
    TOPIC_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    topic: str
    detail: str
    objects: _containers.RepeatedCompositeFieldContainer[_common_pb2.ObjectRef]
    count: int
    def __init__(self, topic: _Optional[str] = ..., detail: _Optional[str] = ..., objects: _Optional[_Iterable[_Union[_common_pb2.ObjectRef, _Mapping]]] = ..., count: _Optional[int] = ...) -> None: ...

class Summary(_message.Message):
    __slots__ = ("base", "head", "totals", "moved", "owners", "unknown")
    BASE_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    MOVED_FIELD_NUMBER: _ClassVar[int]
    OWNERS_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    base: str
    head: str
    totals: _change_pb2.Summary
    moved: int
    owners: int
    unknown: int
    def __init__(self, base: _Optional[str] = ..., head: _Optional[str] = ..., totals: _Optional[_Union[_change_pb2.Summary, _Mapping]] = ..., moved: _Optional[int] = ..., owners: _Optional[int] = ..., unknown: _Optional[int] = ...) -> None: ...

class DiffResponse(_message.Message):
    __slots__ = ("highlights", "differences", "remarks", "unrendered", "summary", "markdown", "faults")
    HIGHLIGHTS_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCES_FIELD_NUMBER: _ClassVar[int]
    REMARKS_FIELD_NUMBER: _ClassVar[int]
    UNRENDERED_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    MARKDOWN_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    highlights: _containers.RepeatedCompositeFieldContainer[Highlight]
    differences: _containers.RepeatedCompositeFieldContainer[Difference]
    remarks: _containers.RepeatedCompositeFieldContainer[Remark]
    unrendered: _containers.RepeatedCompositeFieldContainer[Unrendered]
    summary: Summary
    markdown: str
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, highlights: _Optional[_Iterable[_Union[Highlight, _Mapping]]] = ..., differences: _Optional[_Iterable[_Union[Difference, _Mapping]]] = ..., remarks: _Optional[_Iterable[_Union[Remark, _Mapping]]] = ..., unrendered: _Optional[_Iterable[_Union[Unrendered, _Mapping]]] = ..., summary: _Optional[_Union[Summary, _Mapping]] = ..., markdown: _Optional[str] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...
