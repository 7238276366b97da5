from tests.support.delivery_faults import in_order_of_arrival, run_faults

SHORT_PAUSES = "import hogd.core.backoff; hogd.core.backoff.FIRST_DELAY = 0.02"


def test_every_alert_arrives_in_order_though_broker_receiver_and_daemon_are_killed(mosquitto, tmp_path):
    outcome = run_faults(mosquitto, tmp_path, rounds=2, crashes={1}, pace="fast", prelude=SHORT_PAUSES)
    assert len({alert.partition("-")[0] for alert in outcome.alerts}) == 2, "both runs raised alerts"
    for ids in outcome.arrived.values():
        assert in_order_of_arrival(ids)[: len(outcome.alerts)] == outcome.alerts
    assert "webhooks.a: " in outcome.log
    assert "Zq9" not in outcome.log
