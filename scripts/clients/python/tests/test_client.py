import os
import resource
import socket
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import psycopg
from support import client, lossy, unique

from taskwell import Client, RawJSON, TaskwellError, submit_in


class Tasks(unittest.TestCase):
    def assert_absent(self, id: str) -> None:
        with self.assertRaises(TaskwellError) as caught:
            client.get(id)
        self.assertEqual((caught.exception.status, caught.exception.code), (404, "not_found"))

    def test_any_id_can_be_submitted_awaited_and_read(self) -> None:
        id = f"ä /?#%2F+{unique()}"
        client.submit({"id": id, "text": "hi"})
        self.assertEqual(client.wait(id)["result"], f"completed:{id}")
        with self.assertRaisesRegex(TaskwellError, "id_conflict"):
            client.submit({"id": id, "text": "other"})

    def test_a_lost_reply_makes_no_second_task(self) -> None:
        label = unique()
        lossy.submit({"text": "hi", "labels": {"by": label}})
        lossy.batch([{"text": "hi", "labels": {"by": label}}] * 2)
        self.assertEqual(len(list(client.tasks(label=f"by:{label}", limit=2))), 3)

    def test_a_submit_that_gives_up_hands_back_its_draft(self) -> None:
        with self.assertRaises(TaskwellError) as caught:
            Client(os.environ["LOSSY_URL"], retry_for=0).submit({"text": "hi"})
        self.assertTrue(caught.exception.in_doubt)
        self.assertEqual(client.batch(caught.exception.drafts)[0]["status"], 200)

    def test_times_may_be_objects_and_a_waiting_task_can_be_cancelled(self) -> None:
        later = datetime.now(timezone.utc) + timedelta(hours=1)
        id = client.enqueue("idle", run_at=later, retry_schedule=(timedelta(seconds=1.5),))
        with self.assertRaises(TimeoutError):
            client.wait(id, timeout=0.05)
        self.assertEqual(client.cancel(id)["state"], "Cancelled")

    def test_a_filter_needs_a_value(self) -> None:
        with self.assertRaisesRegex(TypeError, "queue"):
            list(client.tasks(queue=None))

    def test_a_connection_that_was_closed_while_idle_is_not_used(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
            listener.settimeout(20)
            impatient = Client(f"127.0.0.1:{listener.getsockname()[1]}", retry_for=0)
            for _ in range(2):
                task = threads.submit(impatient.get, "a")
                with listener.accept()[0] as connection:
                    connection.recv(4096)
                    connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
                self.assertEqual(task.result(), {})

    def test_a_kept_connection_serves_a_process_that_is_out_of_descriptors(self) -> None:
        id = client.enqueue("idle")
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        self.assertEqual(client.get(id)["state"], "Queued")

    def test_a_request_beyond_any_limit_is_too_large(self) -> None:
        with self.assertRaisesRegex(TaskwellError, "too_large"):
            client.enqueue("idle", "x" * (17 << 20))

    def test_numbers_are_not_rounded(self) -> None:
        payload = [2**80 + 1, Decimal("0.1234567890123456789012345678901234567890"), RawJSON("9" * 5000)]
        task = client.get(client.enqueue("idle", [*payload, Decimal("12.50")]))
        self.assertEqual(task["payload"][:3], payload)
        self.assertEqual(str(task["payload"][3]), "12.50")
        for bad in float("nan"), Decimal("Infinity"), {1}:
            with self.assertRaises((TypeError, ValueError)):
                client.enqueue("idle", bad)

    def test_a_long_batch_is_split_and_a_bad_draft_is_not_overlooked(self) -> None:
        with self.assertRaisesRegex(TaskwellError, "1 of 1002 .*txt") as caught:
            client.batch([{"txt": "hi"}, *[{"kind": "job", "queue": "idle"}] * 1001])
        self.assertEqual([result["status"] for result in caught.exception.results], [400] + [202] * 1001)

    def test_an_atomic_batch_stores_all_or_none(self) -> None:
        first = {"id": unique(), "text": "hi"}
        with self.assertRaisesRegex(TaskwellError, "txt"):
            client.batch([first, {"txt": "hi"}], atomic=True)
        self.assert_absent(first["id"])
        results = lossy.batch([first, {"text": "hi", "after": [first["id"]]}], atomic=True)
        self.assertEqual(client.wait(results[1]["id"])["state"], "Succeeded")

    def test_a_task_shares_the_fate_of_the_transaction(self) -> None:
        draft = {"kind": "job", "queue": "idle", "payload": {"total": Decimal("1.10"), "note": "100% 'x'"}}
        with psycopg.connect(os.environ["TASK_DB_URL"]) as database:
            undone = submit_in(database.cursor(), draft, tenant="shop")
            database.rollback()
            kept = submit_in(database.cursor(), draft, tenant="shop")
            self.assert_absent(kept)
        self.assert_absent(undone)
        self.assertEqual(client.get(kept)["payload"], draft["payload"])

    def test_https_takes_a_trusted_certificate(self) -> None:
        url = os.environ["HTTPS_URL"]
        self.assertEqual(Client(url, ca_file=os.environ["HTTPS_CA_FILE"]).get("a")["id"], "a")
        with self.assertRaisesRegex(TaskwellError, "untrusted"):
            Client(url).get("a")
