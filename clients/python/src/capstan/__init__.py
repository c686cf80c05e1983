"""Connects to Capstan and sends it directories. The contracts are in modules such as `capstan.plan.v1.plan_pb2`."""

from capstan._connect import connect
from capstan._directory import directory

__all__ = ["connect", "directory"]
