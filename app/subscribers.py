"""Who handles each event and answers each question, in the order in which they run."""

from sinktrace.app.access.events import ReviewerLeft
from sinktrace.app.accounts.scores import store_eligible_scores
from sinktrace.app.alerts.events import (
    AlertHandedOver,
    AlertsDecided,
    AlertsOpened,
    AlertsRemoved,
    HitsFound,
)
from sinktrace.app.alerts.pending import catch_up, forget_batch
from sinktrace.app.alerts.review.assignment import free_alerts
from sinktrace.app.alerts.review.records import alert_numbers
from sinktrace.app.alerts.seen import record_seen, record_seen_ahead
from sinktrace.app.alerts.staging import show_queue, stage_queue
from sinktrace.app.alerts.withdrawal import foresee_deletion, has_decisions
from sinktrace.app.audit.events import WhichAlertsHasAccount, WhichCasesHasAccount
from sinktrace.app.batches.events import (
    BatchDeleted,
    BatchDone,
    BatchEnded,
    BatchScored,
    BatchToBeDeleted,
    CardsForBatchPage,
    IsBatchDecided,
    TimeToCatchUp,
    WhatOccupiesWorkers,
    WhatWouldDeletionDo,
    WhichListsScreened,
)
from sinktrace.app.batches.pinning import count_pins
from sinktrace.app.cases.events import AlertsMoved, CaseChanged, CasesOpened, CasesRemoved
from sinktrace.app.cases.filing.following import follow_decision
from sinktrace.app.cases.groups import store_groups
from sinktrace.app.cases.opening import follow_removal, open_cases
from sinktrace.app.cases.review.holding import follow_alert, free_cases, settle_holder
from sinktrace.app.cases.review.records import case_numbers
from sinktrace.app.event_log import recording, sight
from sinktrace.app.feeds.loads import load_pinning
from sinktrace.app.keeping.service import kept_card
from sinktrace.app.kit.events import Subscribers
from sinktrace.app.monitoring.checks import request_health_check
from sinktrace.app.rates.events import HowManyBatchesPin, WhatElsePins
from sinktrace.app.registry.events import ModelPromoted
from sinktrace.app.replay.service import replay_card
from sinktrace.app.retraining.service import describe_running
from sinktrace.app.screening.job import screen_batch, show_batch_screening
from sinktrace.app.screening.opening import withdraw_hits
from sinktrace.app.screening.status import lists_screened
from sinktrace.app.trainings.service import describe_training, training_pinning

SUBSCRIBERS: Subscribers = {
    BatchScored: [store_eligible_scores, screen_batch, store_groups, stage_queue],
    BatchDone: [show_queue, show_batch_screening, request_health_check],
    BatchEnded: [recording.batch_ended],
    BatchToBeDeleted: [record_seen_ahead],
    BatchDeleted: [recording.batch_deleted, record_seen, withdraw_hits, forget_batch],
    AlertsOpened: [open_cases, sight.alerts_opened],
    AlertsDecided: [recording.alerts_decided, follow_decision, settle_holder],
    AlertHandedOver: [follow_alert],
    AlertsRemoved: [sight.alerts_removed, follow_removal],
    HitsFound: [recording.hits_found],
    CasesOpened: [sight.cases_opened],
    AlertsMoved: [sight.alerts_moved],
    CasesRemoved: [sight.cases_removed],
    CaseChanged: [recording.case_changed],
    ModelPromoted: [recording.model_promoted],
    TimeToCatchUp: [catch_up],
    ReviewerLeft: [free_alerts, free_cases],
    IsBatchDecided: [has_decisions],
    WhatWouldDeletionDo: [foresee_deletion],
    WhatOccupiesWorkers: [describe_running, describe_training],
    WhichAlertsHasAccount: [alert_numbers],
    WhichCasesHasAccount: [case_numbers],
    HowManyBatchesPin: [count_pins],
    WhichListsScreened: [lists_screened],
    CardsForBatchPage: [kept_card, replay_card],
    WhatElsePins: [training_pinning, load_pinning],
}
