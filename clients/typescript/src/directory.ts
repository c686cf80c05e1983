import { readdir } from "node:fs/promises";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";

import { create } from "@bufbuild/protobuf";
import * as tar from "tar";

import { type Source, SourceSchema } from "./gen/capstan/build/v1/build_pb.js";

/** As much as a server unpacks. */
const MOST_BYTES = 256 << 20;

/** The source at `path` in the directory `root`, all of which is sent, but for `.git`. Links are sent as links. */
export async function directory(root: string, path = ""): Promise<Source> {
  let size = 0;
  let fault: string | undefined;
  const names = (await readdir(root)).map((name) => `./${name}`);
  const options: Omit<tar.CreateOptions, "file"> = {
    cwd: root,
    gzip: { level: 1 },
    portable: true,
    filter: (name, entry) => basename(name) !== ".git" && (size += entry.size) <= MOST_BYTES,
    // tar goes on without a file that it cannot find, and apply would prune what was in it.
    onwarn: (code, message) => {
      if (code === "TAR_ENTRY_ERROR") fault ??= message;
    },
  };
  const archive = await buffer(tar.create(options, names));
  if (fault || size > MOST_BYTES) {
    throw new Error(`${root}: ${fault ?? "the directory holds more than 256 MiB"}`);
  }
  return create(SourceSchema, { archive, path });
}
