import os
import unittest
from datetime import datetime, timedelta, timezone

from support import client, lossy, unique

from taskwell import TaskwellError

RECEIVER = os.environ["RECEIVER_URL"]


class Endpoints(unittest.TestCase):
    def test_lost_replies_lose_no_secret(self) -> None:
        name = unique()
        first = lossy.put_endpoint(name, RECEIVER, account=name)["secret"]
        self.assertEqual(client.endpoint_secret(name), first)
        second = lossy.rotate_secret(name, overlap=timedelta(hours=1))
        self.assertNotEqual(second, first)
        self.assertEqual(client.endpoint_secret(name), second)
        lossy.delete_endpoint(name)
        with self.assertRaisesRegex(TaskwellError, "not_found"):
            client.delete_endpoint(name)

    def test_events_are_published_and_replayed(self) -> None:
        name, since = unique(), datetime.now(timezone.utc) - timedelta(minutes=1)
        client.put_endpoint(name, RECEIVER, account=name, events=["order.*"])
        self.assertEqual([endpoint["name"] for endpoint in client.endpoints(account=name)], [name])
        self.assertEqual(client.pause_endpoint(name)["state"], "paused")
        client.resume_endpoint(name)
        self.assertEqual(client.get_endpoint(name)["state"], "enabled")

        event = client.wait(lossy.publish("order.paid", {"order": 1}, account=name))
        self.assertEqual(client.wait(f"{event['id']}~to~{name}")["state"], "Succeeded")
        self.assertEqual(client.wait(lossy.replay(name, since, all=True)["id"])["result"], "1")
        self.assertEqual(client.wait(lossy.test_endpoint(name)["id"])["result"], "1")
