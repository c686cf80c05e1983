// Connects to Capstan and sends it directories. The contracts are in modules such as "@capstan/client/plan/v1/plan_pb".

export { connect, type Options } from "./connect.js";
export { directory } from "./directory.js";
