import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { connect as dial, isIPv4 } from "node:net";

import type { Interceptor, Transport } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";

/** How a caller proves who it is, and which servers it believes. */
export interface Options {
  /** A Kubernetes bearer token. A Unix socket needs none. */
  token?: string;
  /** A file that holds such a token. It is read for each call, and wins over `token`. */
  tokenFile?: string;
  /** The CAs of the server's certificate, in place of Node's. */
  caFile?: string;
}

const TCP = /^(?:(https?):\/\/)?((\[[\da-fA-F:.]+\]|[\w.-]+):\d+)\/?$/;

/**
 * The transport that `createClient` takes. It connects when it is first called.
 *
 * An endpoint is `unix://PATH` or `[https://|http://]HOST:PORT`. Only loopback goes without TLS.
 */
export function connect(endpoint: string, options: Options = {}): Transport {
  const interceptors = [bearer(options)];
  if (endpoint.startsWith("unix:")) {
    const createConnection = () => dial({ path: endpoint.replace(/^unix:(\/\/)?/, "") });
    return createGrpcTransport({ baseUrl: "http://localhost", nodeOptions: { createConnection }, interceptors });
  }
  const parts = TCP.exec(endpoint);
  if (!parts) {
    throw new Error(`the endpoint ${JSON.stringify(endpoint)} is neither unix://PATH nor HOST:PORT`);
  }
  const [, given, address, host] = parts;
  const loopback = host === "localhost" || host === "[::1]" || (isIPv4(host) && host.startsWith("127."));
  if (given === "http" && !loopback) {
    throw new Error(`${endpoint} is not on loopback, so it needs TLS`);
  }
  const scheme = given ?? (loopback && !options.caFile ? "http" : "https");
  const ca = options.caFile ? readFileSync(options.caFile) : undefined;
  return createGrpcTransport({ baseUrl: `${scheme}://${address}`, nodeOptions: { ca }, interceptors });
}

function bearer({ token: given = "", tokenFile }: Options): Interceptor {
  return (next) => async (request) => {
    const token = (tokenFile ? await readFile(tokenFile, "utf8") : given).trim();
    if (tokenFile && !token) {
      // On a socket, a call with no token would have the server's own rights.
      throw new Error(`the token file ${tokenFile} is empty`);
    }
    if (/[^!-~]/.test(token)) {
      // Node's own error would quote it.
      throw new Error("the token is not one word of ASCII");
    }
    if (token) {
      request.header.set("authorization", `Bearer ${token}`);
    }
    return next(request);
  };
}
