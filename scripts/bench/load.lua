-- The script for wrk, with one thread. Its arguments are MODE PREFIX PATH LIMIT SIZE PRIORITY SEQUENCES.
--
--   echo, command, job
--                   post the tasks PREFIX-2, PREFIX-3, ... (wrk builds the first request only to check it)
--   deliver         likewise, with SIZE more bytes in each payload
--   batch           posts SIZE echo tasks in each request
--   cancel          posts to PATH, whose %s is each of those ids in turn
--   status          gets PATH, whose %s is a random one of those ids up to PREFIX-SIZE
--
-- Unless SEQUENCES is 0, the tasks go to that many sequences in turn.
-- It stops after LIMIT replies, unless that is 0. The last line printed is a summary in JSON.

-- luacheck: std luajit, read globals wrk, globals init request response done

local ECHO = '{"id":"%s","text":"hello"}'
local COMMAND = '{"id":"%s","kind":"command","command":"cat","payload":{"n":%d}}'
local JOB = '{"id":"%s","kind":"job","queue":"bench","payload":{"text":"hello"}}'
local DELIVER = '{"id":"%s","kind":"deliver","to":"sink","order_id":"o%d",'
    .. '"payload":{"order_id":"o%d","sku":"A-1","qty":3%s}}'

--- A JSON member of `size` random letters, so that the store cannot compress it away.
---@param size integer
---@return string
local function padding(size)
    local letters = {}
    for i = 1, size do
        letters[i] = string.char(math.random(97, 122))
    end
    return size > 0 and ',"note":"' .. table.concat(letters) .. '"' or ""
end

---@param limit integer
---@return fun()
local function stop_after(limit)
    local answered = 0
    return function()
        answered = answered + 1
        if answered == limit then
            wrk.thread:stop()
            io.write("limit reached\n")
            io.flush()
        end
    end
end

---@param args string[]
function init(args)
    local mode, prefix, path = args[1], args[2] .. "-", args[3]
    local limit, size = tonumber(args[4]), tonumber(args[5])
    local head = path .. " HTTP/1.1\r\n"
    for name, value in pairs(wrk.headers) do
        head = head .. name .. ": " .. value .. "\r\n"
    end

    local get = "GET " .. head .. "\r\n"
    local bare_post = "POST " .. head .. "Content-Length: 0\r\n\r\n"
    local json_post = "POST " .. head
        .. "Content-Type: application/json\r\nIdempotency-Key: %s\r\nContent-Length: %d\r\n\r\n%s"
    local note = padding(mode == "deliver" and size or 0)
    local n = 0

    local function next_id()
        n = n + 1
        return prefix .. n
    end

    local function post(id, body)
        return json_post:format(id, #body, body)
    end

    local sequences = tonumber(args[7])
    local function in_sequence(draft)
        return sequences == 0 and draft or '{"sequence":"s' .. n % sequences .. '",' .. draft:sub(2)
    end

    local function submitting(draft)
        if args[6] ~= "0" then
            draft = '{"priority":' .. args[6] .. "," .. draft:sub(2)
        end
        return function()
            local id = next_id()
            return post(id, in_sequence(draft:format(id, n, n, note)))
        end
    end

    local function batch()
        local drafts = {}
        for i = 1, size do
            drafts[i] = in_sequence(ECHO:format(next_id()))
        end
        return post(prefix .. n, table.concat(drafts, "\n"))
    end

    request = ({
        echo = submitting(ECHO),
        command = submitting(COMMAND),
        job = submitting(JOB),
        deliver = submitting(DELIVER),
        batch = batch,
        cancel = function() return bare_post:format(next_id()) end,
        status = function() return get:format(prefix .. math.random(2, size)) end,
    })[mode]
    if limit > 0 then
        response = stop_after(limit)
    end
end

function done(summary, latency)
    local errors = summary.errors
    io.write(('{"ok":%d,"errors":%d,"seconds":%.3f,"p50_ms":%.2f,"p99_ms":%.2f}\n'):format(
        summary.requests - errors.status,
        errors.connect + errors.read + errors.write + errors.status + errors.timeout,
        summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
