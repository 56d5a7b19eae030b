// The shapes of the API's replies, for the type checker. No page loads this file.

/**
 * @typedef {{number: number, action: string, started_at: string, duration_ms?: number, sent?: boolean,
 *   status?: number, signal?: number, reason?: string, actor?: string, note?: string, force?: boolean,
 *   response?: string, location?: string, worker?: string, message?: string}} Attempt
 * @typedef {{key: string, outcome: string, reason?: string, cause?: string, reference?: string,
 *   contradicted?: boolean, attempts: Attempt[]}} Delivery
 * @typedef {{to?: string, command?: string, queue?: string, endpoint?: string}} Target
 * @typedef {Target & {id: string, tenant?: string, kind?: string, state: string, reason?: string, text?: string,
 *   order_id?: string, notify?: string, priority?: number, labels?: Record<string, string>, result?: string,
 *   error?: {code: string, message?: string}, request_id?: string, created_at: string, finished_at?: string,
 *   next_run_at?: string, expires_at?: string, cancel_requested?: boolean, delivery?: Delivery,
 *   attempts?: Attempt[], retry_of?: string, retried_as?: string, params?: Record<string, string>,
 *   traceparent?: string, after?: string[] | Record<string, string>, waiting_for?: string[], sequence?: string,
 *   idempotent?: boolean, worker?: string, lease_ends_at?: string, progress?: unknown, type?: string,
 *   account?: string, event?: string}} Task
 * @typedef {{tasks: Task[], next: string | null, count?: number, count_capped?: boolean}} TaskPage
 * @typedef {Target & {tenant?: string, kind: string, state: string, reason?: string, count: number,
 *   needs_person: number, configured?: boolean}} Group
 *
 * @typedef {{name: string, active: number, max_concurrent: number, paused: boolean, down: boolean,
 *   was_down?: boolean, can_query: boolean}} Supplier
 * @typedef {{succeeded: number, failed: number, cancelled: number, unknown: number}} Totals
 * @typedef {{tenant: string, admin: boolean, tenants?: string[], daemon?: string, active: number,
 *   max_active: number, workers: {pid: number}[], slots: {id: string, tenant: string, pid: number}[],
 *   suppliers: Supplier[], commands: {name: string, active: number, paused: boolean}[], finished?: Totals}} Status
 *
 * @typedef {{id: string, tenant: string, retried_as?: string}} BulkTask
 * @typedef {{key: string, count: number, outcome: string, code: string | null, state: string | null,
 *   reason: string | null, under_way: boolean, text: string, sample: BulkTask[]}} BulkGroup
 * @typedef {{id: string, tenant: string | null, action: string, force: boolean, note: string | null, actor: string,
 *   scope: string, state: string, created_at: string, total: number}} BulkHead
 * @typedef {BulkHead & {pending: number, skipped: number, under_way: number, next: string | null,
 *   groups: BulkGroup[]}} Bulk
 *
 * @typedef {{id: string, kind: string, target?: string, state: string, reason?: string, error_code?: string,
 *   after?: Record<string, string>, retry_of?: string}} FlowTask
 * @typedef {{tasks: FlowTask[], complete: boolean}} Flow
 * @typedef {{name: string, first: string, state: string, blocked: number, since: string}} Sequence
 * @typedef {{name: string, cron?: string, time_zone?: string, every?: string, task: Partial<Task>,
 *   paused: boolean, next: string[], last?: {tick: string, id: string, state?: string},
 *   last_skipped?: string}} Schedule
 * @typedef {{name: string, paused: boolean, queued: number, ready: number, running: number, unknown: number,
 *   oldest_age_ms: number, workers: {name: string, seen_at: string, running: number}[]}} Queue
 * @typedef {{name: string, url: string, account?: string, events: string[], header_names: string[], rate?: string,
 *   max_concurrent: number, state: string, disabled_reason?: string, disabled_at?: string, failing_since?: string,
 *   last_failure?: {at: string, reason: string}, created_at: string}} Endpoint
 *
 * @typedef {Record<string, string | string[] | undefined>} Query
 */

export {};
