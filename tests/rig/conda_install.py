"""Install one package of conda-forge into a folder: conda_install.py SPEC PREFIX.

It is a program of its own, because rattler's threads can crash the interpreter while that shuts down.
"""

import asyncio
import os
import sys

import rattler


async def install(spec: str, prefix: str) -> None:
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=prefix, show_progress=False)
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
