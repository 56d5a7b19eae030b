// The peers are installed only when they are run, so the type checker takes them on trust.
declare module "@dbos-inc/dbos-sdk";
declare module "@restatedev/restate-sdk";
declare module "graphile-worker";
declare module "pg";
declare module "pg-boss";
declare module "standardwebhooks";
declare module "undici";

// Newer than the Node.js that the rest of the project is checked against.
declare module "crypto" {
    function hash(algorithm: string, data: string): string;
}
