/** Such as "250ms", "10s", "5m", "2h" or "7d", or a number of seconds. */
export type Duration = string | number;
export type State = "Queued" | "Running" | "Unknown" | "Succeeded" | "Failed" | "Cancelled";

/** The fields that a draft of any kind may have. */
export interface Fields {
    /** The same id never makes a second task. If it is left out, a random one is made. */
    id?: string;
    labels?: Record<string, string>;
    run_at?: Date | string;
    delay?: Duration;
    deadline?: Date | Duration;
    priority?: number;
    after?: string[] | Record<string, "succeeded" | "failed" | "finished">;
    fill?: Record<string, string>;
    sequence?: string;
    notify?: string;
    traceparent?: string;
    text?: string;
}

export interface JobFields extends Fields {
    idempotent?: boolean;
    retry_schedule?: Duration[];
}

export interface EventFields extends Fields {
    account?: string;
}

export interface Draft extends JobFields, EventFields {
    kind?: "echo" | "fail" | "wait" | "deliver" | "command" | "job" | "event";
    payload?: unknown;
    for?: Duration;
    to?: string;
    order_id?: string;
    params?: Record<string, string>;
    command?: string;
    queue?: string;
    type?: string;
}

export interface Task {
    id: string;
    kind: string;
    state: State;
    created_at: string;
    finished_at?: string;
    payload?: unknown;
    progress?: unknown;
    result?: string;
    error?: { code: string; message: string };
    reason?: string;
    cancel_requested?: boolean;
    attempts?: Record<string, unknown>[];
    [member: string]: unknown;
}

export interface BatchResult {
    id?: string;
    status: number;
    code?: string;
    detail?: string;
}

export interface EndpointFields {
    account?: string;
    events?: string[];
    headers?: Record<string, string>;
    secret?: string;
    rate?: string;
    max_concurrent?: number;
    retry_schedule?: Duration[];
    disable_after?: Duration;
}

export interface Endpoint extends Omit<EndpointFields, "headers"> {
    name: string;
    url: string;
    state: "enabled" | "paused" | "disabled";
    [member: string]: unknown;
}

export type Filters = Record<string, string | number | boolean | Date | string[]>;

export interface ClientOptions {
    /** Default: TASK_URL, or http://127.0.0.1:8080. */
    url?: string;
    /** Default: TASK_TOKEN. */
    token?: string;
    /** Whom an admin acts for. */
    tenant?: string;
    /** The certificates to trust for HTTPS. Default: TASK_CA_FILE, or Node's own. */
    caFile?: string;
    /** For how many seconds a call is repeated. Default: 30. */
    retryFor?: number;
}

/** The daemon's API. Each call is repeated after a failure, in a way that cannot do its work twice. */
export class Client {
    constructor(options?: ClientOptions);
    /** Gives the task once it is committed. */
    submit(draft: Draft): Promise<Task>;
    /** Submits a job, and gives its id once it is committed. Calls that come together share a request. */
    enqueue(queue: string, payload?: unknown, fields?: JobFields): Promise<string>;
    /** The same for an event. */
    publish(type: string, payload: unknown, fields?: EventFields): Promise<string>;
    /** Gives a result for each draft. If any was refused it throws, once the others are stored. */
    batch(drafts: Iterable<Draft>, options?: { atomic?: boolean }): Promise<BatchResult[]>;
    get(id: string): Promise<Task>;
    /** Gives the task once it is finished or Unknown, so check its state. After `timeout` seconds it throws. */
    wait(id: string, options?: { timeout?: number }): Promise<Task>;
    /** Gives the task as it truly is, which may be finished or still running. */
    cancel(id: string): Promise<Task>;
    /** All that pass the filters of GET /tasks, newest first. */
    tasks(filters?: Filters): AsyncGenerator<Task>;

    /** Makes or replaces it. A new one comes back with its `secret`. */
    putEndpoint(name: string, url: string, fields?: EndpointFields): Promise<Endpoint>;
    getEndpoint(name: string): Promise<Endpoint>;
    endpoints(filters?: Filters): AsyncGenerator<Endpoint>;
    deleteEndpoint(name: string): Promise<void>;
    endpointSecret(name: string): Promise<string>;
    /** Gives the new secret. */
    rotateSecret(name: string, fields?: { secret?: string; overlap?: Duration }): Promise<string>;
    pauseEndpoint(name: string): Promise<Endpoint>;
    resumeEndpoint(name: string): Promise<Endpoint>;
    /** Gives the task that sends the endpoint the events that it has missed. */
    replay(
        name: string,
        since: Date | string,
        fields?: { id?: string; until?: Date | string; all?: boolean },
    ): Promise<Task>;
    /** Gives an event that goes to this endpoint alone. */
    testEndpoint(name: string, fields?: { id?: string; type?: string; payload?: unknown }): Promise<Task>;
}

/** One database connection, such as a client of the package `pg`. */
export interface Connection {
    query(text: string, values: string[]): Promise<unknown>;
}

/** Queues the task inside the connection's transaction, and gives its id. */
export function submitIn(connection: Connection, draft: Draft, options: { tenant: string }): Promise<string>;

export interface Job<Payload = unknown> {
    id: string;
    queue: string;
    /** Counts the runs from 1. */
    attempt: number;
    payload: Payload;
    labels: Record<string, string>;
    /** The results of the tasks in `after`. */
    inputs: Record<string, string | null>;
    traceparent?: string;
    /** Aborts when a cancel was requested, or the lease is lost. */
    signal: AbortSignal;
    /** Shows any JSON of up to 1 KiB on the task, within about a second. */
    progress(value: unknown): void;
}

export interface QueueOptions {
    /** How many jobs run at once, up to 1,000. Default: 1. */
    concurrency?: number;
    /** In seconds, from 1 to 3,600. Default: 30. */
    lease?: number;
}

export class Worker {
    constructor(client?: Client);
    /** What the function returns is the job's result, and what it throws is its failure. */
    queue<Payload = unknown>(
        name: string,
        handler: (job: Job<Payload>) => unknown,
        options?: QueueOptions,
    ): this;
    /**
     * Works until stop(), SIGTERM or SIGINT. With `signals: false` it leaves those two to you.
     * Throws if the daemon refuses the worker, or cannot be told how a job ended.
     */
    run(options?: { signals?: boolean }): Promise<void>;
    /** Makes run() finish the jobs that it has, and return. */
    stop(): void;
}

/** A refusal by the daemon, or no answer from it. Programs match on `code`. */
export class TaskwellError extends Error {
    status: number;
    code: string;
    detail: string;
    /** A try may have taken effect. */
    inDoubt: boolean;
    /** Of a submit or a batch, with their ids: safe to send again. */
    drafts: Draft[];
    /** Of a batch: one for each draft that got an answer. */
    results: BatchResult[];
}

/** Fails the job for good, whatever its retry_schedule says. */
export class NoRetry extends Error {}

/** One JSON value that is sent just as it is written. A decimal that a number would round is read as one. */
export class RawJSON {
    constructor(text: string);
    readonly text: string;
}
