# What pentad 0.2.0 offers. A later release may add to any list, except one of requirements.
# After = comes a name's type, default or axis; `cases@1` is a parameter's position.
pentad: [Collection, Failed, MetricSetting, PentadError, Report, Scored, Skipped, aevaluate,
  arun, assert_passes, evaluate, metric, run, trace, trace_team]
pentad.Collection: [active, by_key, custom_metrics, description, from_json, hosted, id, metrics,
  multi_turn, name, revision, sample_rate, setting_of, to_json]
pentad.Collection(): [name, description=None, multi_turn=False, sample_rate=1.0, hosted, metrics,
  custom_metrics, id=None, revision=None]
pentad.Collection() requires: [name]
pentad.Failed: [raw, reason]
pentad.Failed(): [reason@1, reason, raw@2, raw=None]
pentad.Failed() requires: [reason]
pentad.MetricSetting: [activated, arguments, by_key, from_json, hosted, include_reason, judge,
  metric, sample_rate, strict_mode, threshold, to_json]
pentad.MetricSetting(): [metric, threshold=None, strict_mode=False, include_reason=True, activated=True,
  sample_rate=1.0, judge=None, arguments, hosted]
pentad.MetricSetting() requires: [metric]
pentad.PentadError: [is Exception]
pentad.Report: [batch, board, figures, findings, metrics, n_runs, n_tasks, passed, scores]
pentad.Scored: [reason, value, verdicts]
pentad.Scored(): [value@1, value, reason@2, reason=None, verdicts@3, verdicts]
pentad.Scored() requires: [value]
pentad.Skipped: [missing_field, reason]
pentad.Skipped(): [reason@1, reason, missing_field@2, missing_field=False]
pentad.Skipped() requires: [reason]
pentad.aevaluate: [is async]
pentad.aevaluate(): [cases@1, cases, collection@2, collection=None, metrics=None, batch=None,
  tasks=None, require_final_answer=False, judge=None, verifier=None, db=None, project=None,
  server=None, api_key=None]
pentad.aevaluate() requires: [cases]
pentad.arun: [is async]
pentad.arun(): [tasks@1, tasks, agent@2, agent, attempts=1, concurrency=4, timeout=600.0,
  escalate_to=None, gate=None, team=None, model=None, temperature=None, seed=None, max_messages=None,
  replace=False, retry_errors=False, batch=None, collection=None, metrics=None, require_final_answer=False,
  judge=None, verifier=None, db=None, project=None]
pentad.arun() requires: [tasks, agent]
pentad.assert_passes: [is sync]
pentad.assert_passes(): [case@1, case, collection@2, collection=None, metrics=None, judge=None,
  verifier=None]
pentad.assert_passes() requires: [case]
pentad.evaluate: [is sync]
pentad.evaluate(): [cases@1, cases, collection@2, collection=None, metrics=None, batch=None,
  tasks=None, require_final_answer=False, judge=None, verifier=None, db=None, project=None,
  server=None, api_key=None]
pentad.evaluate() requires: [cases]
pentad.metric: [is sync]
pentad.metric(): [function@1, function=None, name=None, axis='outcome', version=None, multi_turn=None,
  threshold=0.5, calls=1, check=None]
pentad.run: [is sync]
pentad.run(): [tasks@1, tasks, agent@2, agent, attempts=1, concurrency=4, timeout=600.0, escalate_to=None,
  gate=None, team=None, model=None, temperature=None, seed=None, max_messages=None, replace=False,
  retry_errors=False, batch=None, collection=None, metrics=None, require_final_answer=False,
  judge=None, verifier=None, db=None, project=None]
pentad.run() requires: [tasks, agent]
pentad.trace: [is sync]
pentad.trace.flush(): [timeout@1, timeout=30.0]
pentad.trace.set(): ['**']
pentad.trace(): [function@1, function=None, kind='function', name=None, collection=None, capture=True]
pentad.trace_team: [is sync]
pentad.trace_team(): [team@1, team, task@2, task=None, cancellation_token=None, output_task_messages=True,
  thread_id=None, user_id=None, environment=None, expected=None]
pentad.trace_team() requires: [team]
pentad (no command): [--version]
pentad alerts: []
pentad alerts check: [--json, --db=value, --project=value]
pentad alerts create: [argument 1, --figure=value, --below=value, --above=value, --silence,
  --stalled, --where=many, --window=value, --notify=many, --dry-run, --json, --db=value, --project=value]
pentad alerts create requires: [argument 1]
pentad alerts delete: [argument 1, --db=value, --project=value]
pentad alerts delete requires: [argument 1]
pentad alerts list: [--json, --db=value, --project=value]
pentad alerts test: [argument 1]
pentad alerts test requires: [argument 1]
pentad backup: [argument 1, --replace, --db=value]
pentad backup requires: [argument 1]
pentad batches: [--json, --db=value, --project=value]
pentad board: [argument 1, --by=value, --all, --production, --since=value, --until=value,
  --environment=value, --where=many, --view=value, --html=value, --json, --server=value, --db=value,
  --project=value]
pentad calibrate: [argument 1, --batch=value, --production, --labels-from=value, --verifier=value,
  --json, --db=value, --project=value]
pentad causes: [argument 1, --ask, --list, --add=value, --meaning=value, --stage=value, --remove=value,
  --production, --since=value, --until=value, --environment=value, --where=many, --view=value,
  --judge=value, --json, --db=value, --project=value]
pentad claims: [argument 1, --all, --production, --since=value, --until=value, --environment=value,
  --where=many, --view=value, --json, --csv=value, --server=value, --db=value, --project=value]
pentad collections: []
pentad collections create: [argument 1, --metric=many, --criteria=many, --set=many, --arg=many,
  --remove=many, --multi-turn, --sample-rate=value, --description=value, --from=value, --db=value,
  --project=value, --json]
pentad collections create requires: [argument 1]
pentad collections delete: [argument 1, --db=value, --project=value, --json]
pentad collections delete requires: [argument 1]
pentad collections edit: [argument 1, --metric=many, --criteria=many, --set=many, --arg=many,
  --remove=many, --sample-rate=value, --description=value, --rename=value, --revision=value,
  --db=value, --project=value, --json]
pentad collections edit requires: [argument 1]
pentad collections export: [argument 1=many, --output=value, --out=value, -o=value, --format=value,
  --db=value, --project=value, --json]
pentad collections import: [argument 1=many, --replace, --from-confident, --not-from-confident,
  --db=value, --project=value, --json]
pentad collections import requires: [argument 1]
pentad collections list: [--db=value, --project=value, --json]
pentad collections show: [argument 1, --db=value, --project=value, --json]
pentad collections show requires: [argument 1]
pentad compare: [argument 1, argument 2, argument 3=many, --on=value, --detect=value, --production,
  --since=value, --until=value, --environment=value, --where=many, --view=value, --a=many,
  --b=many, --against=value, --all, --html=value, --json, --server=value, --db=value, --project=value]
pentad datasets: []
pentad datasets add: [argument 1, argument 2, --production, --since=value, --until=value,
  --environment=value, --where=many, --view=value, --json, --server=value, --db=value, --project=value]
pentad datasets add requires: [argument 1]
pentad datasets changes: [argument 1, --json, --server=value, --db=value, --project=value]
pentad datasets delete: [argument 1, --json, --server=value, --db=value, --project=value]
pentad datasets delete requires: [argument 1]
pentad datasets export: [argument 1, --output=value, -o=value, --server=value, --db=value,
  --project=value]
pentad datasets export requires: [argument 1]
pentad datasets forget: [argument 1, --server=value, --db=value, --project=value]
pentad datasets forget requires: [argument 1]
pentad datasets import: [argument 1, --name=value, --map=many, --replace, --new-version, --json,
  --server=value, --db=value, --project=value]
pentad datasets import requires: [argument 1]
pentad datasets list: [--json, --server=value, --db=value, --project=value]
pentad datasets show: [argument 1, --limit=value, --json, --server=value, --db=value, --project=value]
pentad datasets show requires: [argument 1]
pentad datasets undo: [argument 1, --redo, --server=value, --db=value, --project=value]
pentad datasets undo requires: [argument 1]
pentad delete: [--older-than=value, --user=value, --thread=value, --trace=value, --batch=value,
  --environment=value, --keep-cache, --vacuum, --dry-run, --yes, --db=value, --project=value,
  --json]
pentad demo: [--production, --verifier=value, --json, --db=value, --project=value]
pentad eval: [argument 1=many, --batch=value, --collection=value, --tasks=value, --map=many,
  --require-final-answer, --replace, --verify-sample=value, --judge=value, --verifier=value,
  --json, --server=value, --db=value, --project=value]
pentad eval requires: [argument 1]
pentad export: [argument 1, --output=value, -o=value, --format=value, --production, --since=value,
  --until=value, --environment=value, --where=many, --view=value, --json, --db=value, --project=value]
pentad failures: [argument 1, --production, --since=value, --until=value, --environment=value,
  --where=many, --view=value, --group=value, --dataset=value, --cause=value, --ask, --limit=value,
  --judge=value, --json, --db=value, --project=value]
pentad gate: [argument 1, --min=many, --max=many, --baseline=value, --watch=many, --allow-chance,
  --production, --since=value, --until=value, --environment=value, --where=many, --view=value,
  --against=value, --junit=value, --markdown=value, --json, --server=value, --db=value, --project=value]
pentad jobs: []
pentad jobs list: [--status=value, --limit=value, --db=value, --project=value, --json]
pentad jobs retry: [argument 1=many, --db=value, --project=value]
pentad keys: []
pentad keys create: [--project=value, --name=value, --read-only, --db=value, --json]
pentad keys list: [--project=value, --db=value, --json]
pentad keys revoke: [argument 1, --db=value]
pentad keys revoke requires: [argument 1]
pentad label: [argument 1, --pass, --fail, --metric=value, --claim=value, --cause=value, --root-cause=value,
  --stage=value, --failure-stage=value, --note=value, --clear, --clear-cause, --file=value,
  --sample=value, --claims, --batch=value, --by=value, --json, --db=value, --project=value]
pentad metrics: [argument 1=many, --json]
pentad rescore: [argument 1, --collection=value, --tasks=value, --require-final-answer, --verify-sample=value,
  --judge=value, --verifier=value, --json, --db=value, --project=value]
pentad rescore requires: [argument 1]
pentad restore: [argument 1, --replace, --db=value]
pentad restore requires: [argument 1]
pentad rules: []
pentad rules create: [argument 1, argument 2, --collection=value, --sample-rate=value, --where=many,
  --span-type=value, --idle=value, --overwrite, --db=value, --project=value]
pentad rules create requires: [argument 1, argument 2, --collection]
pentad rules delete: [argument 1, --db=value, --project=value]
pentad rules delete requires: [argument 1]
pentad rules edit: [argument 1, --on, --off, --sample-rate=value, --db=value, --project=value]
pentad rules edit requires: [argument 1]
pentad rules list: [--db=value, --project=value, --json]
pentad run: [argument 1, --agent=value, --attempts=value, --concurrency=value, --timeout=value,
  --escalate-to=value, --gate=value, --team=value, --model=value, --temperature=value, --seed=value,
  --max-messages=value, --replace, --retry-errors, --batch=value, --collection=value, --map=many,
  --require-final-answer, --verify-sample=value, --judge=value, --verifier=value, --json,
  --server=value, --db=value, --project=value]
pentad run requires: [argument 1, --agent]
pentad score: [argument 1, --collection=value, --since=value, --until=value, --environment=value,
  --where=many, --span-type=value, --overwrite, --dry-run, --db=value, --project=value, --judge=value,
  --verifier=value, --json]
pentad score requires: [argument 1, --collection]
pentad serve: [--host=value, --port=value, --grpc-port=value, --no-grpc, --db=value, --judge=value,
  --verifier=value]
pentad show: [argument 1, --full, --json, --db=value, --project=value]
pentad show requires: [argument 1]
pentad sql: [argument 1, --json, --db=value]
pentad sql requires: [argument 1]
pentad users: []
pentad users create: [argument 1, --role=value, --db=value, --project=value]
pentad users create requires: [argument 1]
pentad users list: [--db=value, --json]
pentad users remove: [argument 1, --forget, --db=value]
pentad users remove requires: [argument 1]
pentad users reset: [argument 1, --db=value]
pentad users reset requires: [argument 1]
pentad users role: [argument 1, argument 2, --project=value, --db=value]
pentad users role requires: [argument 1, argument 2]
pentad verify: [argument 1, --verifier=value, --json, --db=value, --project=value]
pentad verify requires: [argument 1]
pentad views: []
pentad views delete: [argument 1, --db=value, --project=value]
pentad views delete requires: [argument 1]
pentad views list: [--json, --db=value, --project=value]
pentad views save: [argument 1, --since=value, --until=value, --environment=value, --where=many,
  --by=value, --json, --db=value, --project=value]
pentad views save requires: [argument 1]
pentad worker: [--db=value, --judge=value, --verifier=value]
pentad alerts check --json: [alerts=list, alerts.above, alerts.below, alerts.checked_at=text,
  alerts.created_at=text, alerts.figure, alerts.kind=text, alerts.name=text, alerts.notify=list,
  alerts.notify=text, alerts.said=list, alerts.said.template=text, alerts.said.values, alerts.said.values.since=text,
  alerts.status=text, alerts.undelivered=list, alerts.where=list, alerts.where=text, alerts.window=text,
  deliveries=list, deliveries.alert=text, deliveries.channel=text, deliveries.error, deliveries.event=text]
pentad alerts create --json: [above, below, checked_at, created_at=text, figure, kind=text,
  name=text, notify=list, notify=text, said=list, status=text, undelivered=list, where=list,
  window=text]
pentad alerts list --json: [above, below, checked_at=text, created_at=text, figure, kind=text,
  name=text, notify=list, notify=text, said=list, said.template=text, said.values, said.values.since=text,
  status=text, undelivered=list, where=list, where=text, window=text]
pentad batches --json: [batch=text, created_at=text, n_runs=number, n_tasks=number, pass_at_1=number,
  updated_at=text]
pentad board --json: [agents=list, agents.agent_name=text, agents.cost_usd=number, agents.tool_calls=number,
  agents.total_tokens=number, agents.turns=number, batch=text, by=text, causes=list, causes.by_source,
  causes.by_source.*=number, causes.id=text, causes.n=number, causes.root_cause=text, causes.run_ids=list,
  causes.run_ids=text, figures, figures.*, figures.*.axis=text, figures.*.high=number, figures.*.low=number,
  figures.*.n=number, figures.*.needs=text, figures.*.remark=text, figures.*.value=number,
  figures.*.verifiers=list, figures.*.verifiers.false_rejections=number, figures.*.verifiers.language=text,
  figures.*.verifiers.measured_on, figures.*.verifiers.n_claims=number, figures.*.verifiers.n_false=number,
  figures.*.verifiers.n_true=number, figures.*.verifiers.tnr, figures.*.verifiers.tpr, figures.*.verifiers.verifier=text,
  findings=list, findings.code=text, findings.message=text, findings.parameters, findings.parameters.answers=number,
  findings.parameters.approved=number, findings.parameters.f1=number, findings.parameters.flaky=number,
  findings.parameters.pass_all=number, findings.parameters.pass_any=number, findings.parameters.runs=number,
  findings.parameters.shallow=number, findings.parameters.share=number, findings.parameters.tasks=number,
  findings.parameters.wrong=number, findings.run_ids=list, findings.run_ids=text, findings.task_ids=list,
  findings.task_ids=text, findings.template=text, flaky_tasks=list, flaky_tasks=text, from_rollups=bool,
  gate_thresholds=list, groups=list, groups.figures, groups.figures.*, groups.figures.*.axis=text,
  groups.figures.*.high=number, groups.figures.*.low=number, groups.figures.*.n=number, groups.figures.*.needs=text,
  groups.figures.*.value=number, groups.figures.*.verifiers=list, groups.figures.*.verifiers.false_rejections=number,
  groups.figures.*.verifiers.language=text, groups.figures.*.verifiers.measured_on, groups.figures.*.verifiers.n_claims=number,
  groups.figures.*.verifiers.n_false=number, groups.figures.*.verifiers.n_true=number, groups.figures.*.verifiers.tnr,
  groups.figures.*.verifiers.tpr, groups.figures.*.verifiers.verifier=text, groups.key=text,
  groups.metrics, groups.metrics.*, groups.metrics.*.axis=text, groups.metrics.*.cost_usd=number,
  groups.metrics.*.errors=number, groups.metrics.*.high=number, groups.metrics.*.low=number,
  groups.metrics.*.mean=number, groups.metrics.*.pass_high=number, groups.metrics.*.pass_low=number,
  groups.metrics.*.pass_rate=number, groups.metrics.*.scored=number, groups.metrics.*.skipped=number,
  groups.n_runs=number, groups.n_tasks=number, groups.team=text, jobs, jobs.failed=number,
  jobs.failure, jobs.waiting=list, metrics, metrics.*, metrics.*.axis=text, metrics.*.calibration,
  metrics.*.calibration.balanced_accuracy=number, metrics.*.calibration.borrowed=bool, metrics.*.calibration.confusion,
  metrics.*.calibration.confusion.false_fails=number, metrics.*.calibration.confusion.false_passes=number,
  metrics.*.calibration.confusion.true_fails=number, metrics.*.calibration.confusion.true_passes=number,
  metrics.*.calibration.corrected_rate=number, metrics.*.calibration.corrected_rate_high=number,
  metrics.*.calibration.corrected_rate_low=number, metrics.*.calibration.disagreements=list,
  metrics.*.calibration.disagreements=text, metrics.*.calibration.examiner_tnr=number, metrics.*.calibration.examiner_tnr_high=number,
  metrics.*.calibration.examiner_tnr_low=number, metrics.*.calibration.examiner_tnr_n=number,
  metrics.*.calibration.examiner_tpr=number, metrics.*.calibration.examiner_tpr_high=number,
  metrics.*.calibration.examiner_tpr_low=number, metrics.*.calibration.examiner_tpr_n=number,
  metrics.*.calibration.examiners=list, metrics.*.calibration.examiners=text, metrics.*.calibration.n=number,
  metrics.*.calibration.n_items=number, metrics.*.calibration.notes=list, metrics.*.calibration.notes=text,
  metrics.*.calibration.random=bool, metrics.*.calibration.raw_rate=number, metrics.*.calibration.subject=text,
  metrics.*.calibration.suggested_accuracy, metrics.*.calibration.suggested_threshold, metrics.*.calibration.threshold=number,
  metrics.*.calibration.warnings=list, metrics.*.calibration.warnings=text, metrics.*.cost_usd=number,
  metrics.*.errors=number, metrics.*.high=number, metrics.*.low=number, metrics.*.mean=number,
  metrics.*.pass_high=number, metrics.*.pass_low=number, metrics.*.pass_rate=number, metrics.*.scored=number,
  metrics.*.skipped=number, n_errored=number, n_running=number, n_runs=number, n_tasks=number,
  n_ungraded=number, notes=list, notes=text, pass_k=list, pass_k.k=number, pass_k.n_tasks=number,
  pass_k.pass_at_k=number, pass_k.pass_at_k_high=number, pass_k.pass_at_k_low=number, pass_k.pass_hat_k=number,
  pass_k.pass_hat_k_high=number, pass_k.pass_hat_k_low=number, tools=list, tools.avg_latency=number,
  tools.calls=number, tools.empty=number, tools.errors=number, tools.failed=number, tools.tool_name=text,
  unfinished=list, unread, unread.no_answer=number, unread.no_question=number, verifiers=list,
  verifiers.false_rejections=number, verifiers.language=text, verifiers.measured_on, verifiers.n_claims=number,
  verifiers.n_false=number, verifiers.n_true=number, verifiers.tnr, verifiers.tpr, verifiers.verifier=text]
pentad calibrate --json: [agreement, balanced_accuracy=number, batch=text, borrowed=bool,
  confusion, confusion.false_fails=number, confusion.false_passes=number, confusion.true_fails=number,
  confusion.true_passes=number, corrected_rate=number, corrected_rate_high=number, corrected_rate_low=number,
  disagreements=list, examiner_tnr=number, examiner_tnr_high=number, examiner_tnr_low=number,
  examiner_tnr_n=number, examiner_tpr=number, examiner_tpr_high=number, examiner_tpr_low=number,
  examiner_tpr_n=number, examiners=list, examiners=text, examiners.*, examiners.*.balanced_accuracy=number,
  examiners.*.borrowed=bool, examiners.*.confusion, examiners.*.confusion.false_fails=number,
  examiners.*.confusion.false_passes=number, examiners.*.confusion.true_fails=number, examiners.*.confusion.true_passes=number,
  examiners.*.corrected_rate=number, examiners.*.corrected_rate_high=number, examiners.*.corrected_rate_low=number,
  examiners.*.disagreements=list, examiners.*.disagreements=text, examiners.*.examiner_tnr=number,
  examiners.*.examiner_tnr_high=number, examiners.*.examiner_tnr_low=number, examiners.*.examiner_tnr_n=number,
  examiners.*.examiner_tpr=number, examiners.*.examiner_tpr_high=number, examiners.*.examiner_tpr_low=number,
  examiners.*.examiner_tpr_n=number, examiners.*.examiners=list, examiners.*.examiners=text,
  examiners.*.n=number, examiners.*.n_items=number, examiners.*.notes=list, examiners.*.notes=text,
  examiners.*.random=bool, examiners.*.raw_rate=number, examiners.*.subject=text, examiners.*.suggested_accuracy,
  examiners.*.suggested_threshold, examiners.*.threshold=number, examiners.*.warnings=list,
  examiners.*.warnings=text, n=number, n_items=number, notes=list, notes=text, random=bool,
  raw_rate=number, subject=text, suggested_accuracy=number, suggested_threshold=number, threshold,
  warnings=list]
pentad causes --json: [by_source, by_source.*=number, causes=list, causes.id=text, causes.meaning=text,
  causes.name=text, causes.stage=text, id=text, n=number, root_cause=text, run_ids=list, run_ids=text,
  stages, stages.*=text]
pentad claims --json: [answer_correct=bool, attempt=number, cited_ids=list, cited_ids=text,
  claim=text, claim_id=text, confidence=number, confident=bool, end=number, evidence=list,
  evidence=text, excerpted=bool, label=text, question=text, run_id=text, start=number, task_id=text,
  unsupported=list, verifier=text]
pentad collections create --json: [id=text, metricSettings=list, metricSettings.activated=bool,
  metricSettings.includeReason=bool, metricSettings.metric, metricSettings.metric.name=text,
  metricSettings.sampleRate=number, metricSettings.strictMode=bool, metricSettings.threshold=number,
  multiTurn=bool, name=text, revision=number, sampleRate=number]
pentad collections delete --json: [id=text, metricSettings=list, metricSettings.activated=bool,
  metricSettings.includeReason=bool, metricSettings.metric, metricSettings.metric.name=text,
  metricSettings.sampleRate=number, metricSettings.strictMode=bool, metricSettings.threshold=number,
  multiTurn=bool, name=text, revision=number, sampleRate=number]
pentad collections edit --json: [id=text, metricSettings=list, metricSettings.activated=bool,
  metricSettings.includeReason=bool, metricSettings.metric, metricSettings.metric.name=text,
  metricSettings.sampleRate=number, metricSettings.strictMode=bool, metricSettings.threshold=number,
  multiTurn=bool, name=text, revision=number, sampleRate=number]
pentad collections export --json: [collections=list, collections=text, customMetrics=list,
  customMetrics.criteria=text, customMetrics.evaluationParams=list, customMetrics.evaluationParams=text,
  customMetrics.multiTurn=bool, customMetrics.name=text, file=text, metricSettings=list, metricSettings.activated=bool,
  metricSettings.includeReason=bool, metricSettings.metric, metricSettings.metric.name=text,
  metricSettings.sampleRate=number, metricSettings.strictMode=bool, metricSettings.threshold=number,
  multiTurn=bool, name=text, sampleRate=number]
pentad collections import --json: [id=text, metricSettings=list, metricSettings.activated=bool,
  metricSettings.includeReason=bool, metricSettings.metric, metricSettings.metric.name=text,
  metricSettings.sampleRate=number, metricSettings.strictMode=bool, metricSettings.threshold=number,
  multiTurn=bool, name=text, revision=number, sampleRate=number]
pentad collections list --json: [description=text, id=text, metricSettings=list, metricSettings.activated=bool,
  metricSettings.includeReason=bool, metricSettings.judge=text, metricSettings.metric, metricSettings.metric.name=text,
  metricSettings.sampleRate=number, metricSettings.strictMode=bool, metricSettings.threshold=number,
  multiTurn=bool, name=text, revision=number, sampleRate=number]
pentad collections show --json: [customMetrics=list, customMetrics.criteria=text, customMetrics.evaluationParams=list,
  customMetrics.evaluationParams=text, customMetrics.multiTurn=bool, customMetrics.name=text,
  id=text, metricSettings=list, metricSettings.activated=bool, metricSettings.includeReason=bool,
  metricSettings.metric, metricSettings.metric.name=text, metricSettings.sampleRate=number,
  metricSettings.strictMode=bool, metricSettings.threshold=number, multiTurn=bool, name=text,
  revision=number, sampleRate=number]
pentad compare --json: [a=text, b=text, figures, figures.*, figures.*.a=number, figures.*.axis=text,
  figures.*.b=number, figures.*.changed=bool, figures.*.difference=number, figures.*.high=number,
  figures.*.low=number, figures.*.n_tasks=number, figures.*.p_value=number, figures.*.verdict=text,
  improved=list, improved.a=number, improved.b=number, improved.task_id=text, metrics, metrics.*,
  metrics.*.a=number, metrics.*.axis=text, metrics.*.b=number, metrics.*.changed=bool, metrics.*.difference=number,
  metrics.*.high=number, metrics.*.low=number, metrics.*.n_tasks=number, metrics.*.p_value=number,
  metrics.*.verdict=text, n_tasks=number, notes=list, notes=text, only_in_a=list, only_in_b=list,
  regressed=list, regressed.a=number, regressed.b=number, regressed.task_id=text, summary=text]
pentad datasets add --json: [added=number, alias=text, known=number, next=list, next=text,
  runs=number, without_input=number]
pentad datasets changes --json: [alias=text, created_at=text, did, did.added=number, did.created=number,
  did.deleted=number, id=text, undone=bool]
pentad datasets delete --json: [deleted=text]
pentad datasets import --json: [added=number, alias=text, updated=number]
pentad datasets list --json: [alias=text, created_at=text, id=text, multi_turn=bool, n_goldens=number,
  n_queued=number, version=text]
pentad datasets show --json: [alias=text, goldens=list, goldens.finalized=bool, goldens.id=text,
  goldens.task, goldens.task.expected=text, goldens.task.input=text, goldens.task.task_id=text,
  id=text, multi_turn=bool, version=text, versions=list, versions=text]
pentad delete --json: [cached_replies=number, in_batches=number, runs=number, threads=number]
pentad demo --json: [agents=list, agents.agent_name=text, agents.cost_usd, agents.tool_calls=number,
  agents.total_tokens=number, agents.turns=number, batch=text, causes=list, causes.by_source,
  causes.by_source.*=number, causes.id=text, causes.n=number, causes.root_cause=text, causes.run_ids=list,
  causes.run_ids=text, figures, figures.*, figures.*.axis=text, figures.*.high=number, figures.*.low=number,
  figures.*.n=number, figures.*.needs=text, figures.*.remark=text, figures.*.value=number,
  findings=list, findings.code=text, findings.message=text, findings.parameters, findings.parameters.approved=number,
  findings.parameters.cite_f1=number, findings.parameters.flaky=number, findings.parameters.pass_all=number,
  findings.parameters.pass_any=number, findings.parameters.runs=number, findings.parameters.share=number,
  findings.parameters.tasks=number, findings.parameters.wrong=number, findings.run_ids=list,
  findings.run_ids=text, findings.task_ids=list, findings.task_ids=text, findings.template=text,
  flaky_tasks=list, flaky_tasks=text, from_rollups=bool, gate_thresholds=list, jobs, jobs.failed=number,
  jobs.failure, jobs.waiting=list, metrics, n_errored=number, n_running=number, n_runs=number,
  n_tasks=number, n_ungraded=number, notes=list, pass_k=list, pass_k.k=number, pass_k.n_tasks=number,
  pass_k.pass_at_k=number, pass_k.pass_at_k_high=number, pass_k.pass_at_k_low=number, pass_k.pass_hat_k=number,
  pass_k.pass_hat_k_high=number, pass_k.pass_hat_k_low=number, tools=list, tools.avg_latency=number,
  tools.calls=number, tools.empty=number, tools.errors=number, tools.failed=number, tools.tool_name=text,
  unfinished=list, unread, verifiers=list]
pentad eval --json: [agents=list, agents.agent_name=text, agents.cost_usd, agents.tool_calls=number,
  agents.total_tokens=number, agents.turns=number, batch=text, causes=list, causes.by_source,
  causes.by_source.*=number, causes.id=text, causes.n=number, causes.root_cause=text, causes.run_ids=list,
  causes.run_ids=text, figures, figures.*, figures.*.axis=text, figures.*.high=number, figures.*.low=number,
  figures.*.n=number, figures.*.needs=text, figures.*.remark=text, figures.*.value=number,
  figures.*.verifiers=list, figures.*.verifiers.false_rejections=number, figures.*.verifiers.language=text,
  figures.*.verifiers.measured_on, figures.*.verifiers.n_claims=number, figures.*.verifiers.n_false=number,
  figures.*.verifiers.n_true=number, figures.*.verifiers.tnr, figures.*.verifiers.tpr, figures.*.verifiers.verifier=text,
  findings=list, findings.code=text, findings.message=text, findings.parameters, findings.parameters.answers=number,
  findings.parameters.approved=number, findings.parameters.f1=number, findings.parameters.flaky=number,
  findings.parameters.pass_all=number, findings.parameters.pass_any=number, findings.parameters.runs=number,
  findings.parameters.shallow=number, findings.parameters.share=number, findings.parameters.tasks=number,
  findings.parameters.wrong=number, findings.run_ids=list, findings.run_ids=text, findings.task_ids=list,
  findings.task_ids=text, findings.template=text, flaky_tasks=list, flaky_tasks=text, from_rollups=bool,
  gate_thresholds=list, jobs, jobs.failed=number, jobs.failure, jobs.waiting=list, metrics,
  metrics.*, metrics.*.axis=text, metrics.*.cost_usd=number, metrics.*.errors=number, metrics.*.high=number,
  metrics.*.low=number, metrics.*.mean=number, metrics.*.pass_high=number, metrics.*.pass_low=number,
  metrics.*.pass_rate=number, metrics.*.scored=number, metrics.*.skipped=number, n_errored=number,
  n_running=number, n_runs=number, n_tasks=number, n_ungraded=number, notes=list, pass_k=list,
  pass_k.k=number, pass_k.n_tasks=number, pass_k.pass_at_k=number, pass_k.pass_at_k_high=number,
  pass_k.pass_at_k_low=number, pass_k.pass_hat_k=number, pass_k.pass_hat_k_high=number, pass_k.pass_hat_k_low=number,
  tools=list, tools.avg_latency=number, tools.calls=number, tools.empty=number, tools.errors=number,
  tools.failed=number, tools.tool_name=text, unfinished=list, unread, verifiers=list, verifiers.false_rejections=number,
  verifiers.language=text, verifiers.measured_on, verifiers.n_claims=number, verifiers.n_false=number,
  verifiers.n_true=number, verifiers.tnr, verifiers.tpr, verifiers.verifier=text]
pentad export --json: [attempt=number, batch_id=text, cause_note=text, cause_source=text,
  cost_usd=number, expected=text, failure_stage=text, gold_source_ids=list, gold_source_ids=text,
  graded_by=text, hops=number, input=text, latency_ms=number, level=text, metadata, model_name=text,
  output=text, overhead_tokens=number, root_cause=text, run_id=text, scores=list, scores.axis=text,
  scores.collection=text, scores.cost_usd=number, scores.created_at=text, scores.fingerprint=text,
  scores.input_tokens=number, scores.judge=text, scores.metric=text, scores.metric_version=text,
  scores.output_tokens=number, scores.passed=bool, scores.reason=text, scores.run_id=text,
  scores.score_id=number, scores.settings, scores.settings.activated=bool, scores.settings.includeReason=bool,
  scores.settings.metric, scores.settings.metric.name=text, scores.settings.sampleRate=number,
  scores.settings.strictMode=bool, scores.settings.threshold=number, scores.status=text, scores.strict_mode=bool,
  scores.target=text, scores.threshold=number, scores.value=number, scores.verdicts=list,
  sources=list, sources.id=text, sources.text=text, sources.title=text, sources.url=text,
  spans=list, spans.agent_name=text, spans.agent_role=text, spans.call_id=text, spans.content=text,
  spans.eval_meta, spans.eval_meta.calibrated=bool, spans.eval_meta.cited_ids=list, spans.eval_meta.cited_ids=text,
  spans.eval_meta.claim_id=text, spans.eval_meta.claim_text=text, spans.eval_meta.concludes=bool,
  spans.eval_meta.confidence=number, spans.eval_meta.confident=bool, spans.eval_meta.confidently_idle_ids=list,
  spans.eval_meta.cost_usd=number, spans.eval_meta.end=number, spans.eval_meta.evidence=list,
  spans.eval_meta.evidence.id=text, spans.eval_meta.evidence.text=text, spans.eval_meta.fingerprint=text,
  spans.eval_meta.hallucination=bool, spans.eval_meta.idle_ids=list, spans.eval_meta.label=text,
  spans.eval_meta.language=text, spans.eval_meta.ok=bool, spans.eval_meta.start=number, spans.eval_meta.supported=bool,
  spans.eval_meta.verifier=text, spans.eval_meta.verify_latency_ms=number, spans.input_tokens=number,
  spans.kind=text, spans.latency_ms=number, spans.output_tokens=number, spans.overhead=bool,
  spans.result_seq=number, spans.selected_next_agent=text, spans.seq=number, spans.tokens=number,
  spans.tool_args, spans.tool_error=text, spans.tool_name=text, spans.tool_result=text, started_at=text,
  status=text, success=bool, task_id=text, team=text, temperature=number, terminated_by=text,
  total_tokens=number, total_turns=number]
pentad failures --json: [groups=list, groups.examples=list, groups.examples.input=text, groups.examples.output=text,
  groups.examples.run_id=text, groups.id=text, groups.kind=text, groups.n=number, groups.name,
  groups.run_ids=list, groups.run_ids=text, groups.subject, groups.text=text, n_failed=number,
  n_grouped=number]
pentad gate --json: [baseline, batch=text, checks=list, checks.condition=text, checks.message=text,
  checks.name=text, checks.passed=bool, checks.value=number, notes=list, passed=bool]
pentad jobs list --json: [counts, counts.failed=number, counts.queued=number, counts.running=number,
  jobs=list, jobs.about=text, jobs.attempts=number, jobs.due=text, jobs.error, jobs.id=number,
  jobs.kind=text, jobs.status=text, jobs.waiting, waiting=list]
pentad keys create --json: [created_at=text, ending=text, id=text, key=text, name, project=text,
  read_only=bool, revoked_at]
pentad keys list --json: [created_at=text, ending=text, id=text, name, project=text, read_only=bool,
  revoked_at]
pentad label --json: [Expected=text, Input=text, Output=text, Sources=text, Tools called=text,
  blank=number, causes=number, label=text, labels=number, note=text, run_id=text, sampled=bool]
pentad metrics --json: [arguments=list, axis=text, builtin=bool, description=text, judged=bool,
  local=bool, multi_turn=bool, name=text, needs=list, needs=text, threshold=number, uses=list,
  uses=text, version=text]
pentad rescore --json: [agents=list, agents.agent_name=text, agents.cost_usd, agents.tool_calls=number,
  agents.total_tokens=number, agents.turns=number, batch=text, causes=list, causes.by_source,
  causes.by_source.*=number, causes.id=text, causes.n=number, causes.root_cause=text, causes.run_ids=list,
  causes.run_ids=text, figures, figures.*, figures.*.axis=text, figures.*.high=number, figures.*.low=number,
  figures.*.n=number, figures.*.needs=text, figures.*.remark=text, figures.*.value=number,
  figures.*.verifiers=list, figures.*.verifiers.false_rejections=number, figures.*.verifiers.language=text,
  figures.*.verifiers.measured_on, figures.*.verifiers.n_claims=number, figures.*.verifiers.n_false=number,
  figures.*.verifiers.n_true=number, figures.*.verifiers.tnr, figures.*.verifiers.tpr, figures.*.verifiers.verifier=text,
  findings=list, findings.code=text, findings.message=text, findings.parameters, findings.parameters.answers=number,
  findings.parameters.approved=number, findings.parameters.f1=number, findings.parameters.flaky=number,
  findings.parameters.pass_all=number, findings.parameters.pass_any=number, findings.parameters.runs=number,
  findings.parameters.shallow=number, findings.parameters.share=number, findings.parameters.tasks=number,
  findings.parameters.wrong=number, findings.run_ids=list, findings.run_ids=text, findings.task_ids=list,
  findings.task_ids=text, findings.template=text, flaky_tasks=list, flaky_tasks=text, from_rollups=bool,
  gate_thresholds=list, jobs, jobs.failed=number, jobs.failure, jobs.waiting=list, metrics,
  metrics.*, metrics.*.axis=text, metrics.*.cost_usd=number, metrics.*.errors=number, metrics.*.high=number,
  metrics.*.low=number, metrics.*.mean=number, metrics.*.pass_high=number, metrics.*.pass_low=number,
  metrics.*.pass_rate=number, metrics.*.scored=number, metrics.*.skipped=number, n_errored=number,
  n_running=number, n_runs=number, n_tasks=number, n_ungraded=number, notes=list, pass_k=list,
  pass_k.k=number, pass_k.n_tasks=number, pass_k.pass_at_k=number, pass_k.pass_at_k_high=number,
  pass_k.pass_at_k_low=number, pass_k.pass_hat_k=number, pass_k.pass_hat_k_high=number, pass_k.pass_hat_k_low=number,
  tools=list, tools.avg_latency=number, tools.calls=number, tools.empty=number, tools.errors=number,
  tools.failed=number, tools.tool_name=text, unfinished=list, unread, verifiers=list, verifiers.false_rejections=number,
  verifiers.language=text, verifiers.measured_on, verifiers.n_claims=number, verifiers.n_false=number,
  verifiers.n_true=number, verifiers.tnr, verifiers.tpr, verifiers.verifier=text]
pentad rules list --json: [collection_id=text, created_at=text, description=text, enabled=bool,
  filters, id=text, idle_seconds, name=text, overwrite=bool, sample_rate=number, span_type,
  target=text, updated_at=text]
pentad run --json: [agents=list, batch=text, causes=list, figures, figures.*, figures.*.axis=text,
  figures.*.high=number, figures.*.low=number, figures.*.n=number, figures.*.needs=text, figures.*.remark=text,
  figures.*.value=number, findings=list, flaky_tasks=list, from_rollups=bool, gate_thresholds=list,
  jobs, jobs.failed=number, jobs.failure, jobs.waiting=list, metrics, n_errored=number, n_running=number,
  n_runs=number, n_tasks=number, n_ungraded=number, notes=list, pass_k=list, pass_k.k=number,
  pass_k.n_tasks=number, pass_k.pass_at_k=number, pass_k.pass_at_k_high=number, pass_k.pass_at_k_low=number,
  pass_k.pass_hat_k=number, pass_k.pass_hat_k_high=number, pass_k.pass_hat_k_low=number, tools=list,
  unfinished=list, unread, verifiers=list]
pentad score --json: [cost_usd=number, errors=number, first_error, judges, 'judges.openai:gpt-4o-mini',
  'judges.openai:gpt-4o-mini.calls=number', 'judges.openai:gpt-4o-mini.cost_usd=number', 'judges.openai:gpt-4o-mini.input_tokens=number',
  'judges.openai:gpt-4o-mini.output_tokens=number', matched=number, scored=number, skipped=number]
pentad show --json: [attempt=number, batch_id=text, cause_note=text, cause_source=text, cost_usd=number,
  earlier_scores=list, earlier_scores.axis=text, earlier_scores.collection=text, earlier_scores.cost_usd=number,
  earlier_scores.created_at=text, earlier_scores.fingerprint=text, earlier_scores.input_tokens=number,
  earlier_scores.judge=text, earlier_scores.metric=text, earlier_scores.metric_version=text,
  earlier_scores.missing_field, earlier_scores.output_tokens=number, earlier_scores.passed=bool,
  earlier_scores.raw, earlier_scores.reason=text, earlier_scores.run_id=text, earlier_scores.score_id=number,
  earlier_scores.settings, earlier_scores.settings.activated=bool, earlier_scores.settings.includeReason=bool,
  earlier_scores.settings.metric, earlier_scores.settings.metric.name=text, earlier_scores.settings.sampleRate=number,
  earlier_scores.settings.strictMode=bool, earlier_scores.settings.threshold=number, earlier_scores.span_id,
  earlier_scores.status=text, earlier_scores.strict_mode=bool, earlier_scores.target=text,
  earlier_scores.thread_id, earlier_scores.threshold=number, earlier_scores.value=number,
  earlier_scores.verdicts=list, earlier_scores.visit_at, expected=text, expected_tools=list,
  expected_tools.input_parameters, expected_tools.input_parameters.topK=number, expected_tools.name=text,
  failure_stage=text, gold_source_ids=list, gold_source_ids=text, graded_by=text, hops=number,
  input=text, labels=list, labels.author=text, labels.claim_id=text, labels.claim_text=text,
  labels.created_at=text, labels.expected, labels.explanation=text, labels.field_type=text,
  labels.id=text, labels.name=text, labels.run_id=text, labels.sampled=bool, labels.source=text,
  labels.span_id, labels.thread_id, labels.user_id, labels.value=number, latency_ms=number,
  level=text, metadata, model_name=text, output=text, overhead_tokens=number, root_cause=text,
  run_id=text, scores=list, scores.axis=text, scores.collection=text, scores.cost_usd=number,
  scores.created_at=text, scores.fingerprint=text, scores.input_tokens=number, scores.judge=text,
  scores.metric=text, scores.metric_version=text, scores.missing_field=bool, scores.output_tokens=number,
  scores.passed=bool, scores.raw, scores.reason=text, scores.run_id=text, scores.score_id=number,
  scores.settings, scores.settings.activated=bool, scores.settings.flaky=bool, scores.settings.includeReason=bool,
  scores.settings.metric, scores.settings.metric.name=text, scores.settings.reported=bool,
  scores.settings.sampleRate=number, scores.settings.strictMode=bool, scores.settings.threshold=number,
  scores.span_id, scores.status=text, scores.strict_mode=bool, scores.target=text, scores.thread_id=text,
  scores.threshold=number, scores.value=number, scores.verdicts=list, scores.visit_at, sources=list,
  sources.id=text, sources.text=text, sources.title=text, sources.url=text, spans=list, spans.agent_name=text,
  spans.agent_role=text, spans.attributes, spans.call_id=text, spans.content=text, spans.eval_meta,
  spans.eval_meta.calibrated=bool, spans.eval_meta.cited_ids=list, spans.eval_meta.cited_ids=text,
  spans.eval_meta.claim_id=text, spans.eval_meta.claim_text=text, spans.eval_meta.concludes=bool,
  spans.eval_meta.confidence=number, spans.eval_meta.confident=bool, spans.eval_meta.confidently_idle_ids=list,
  spans.eval_meta.cost_usd=number, spans.eval_meta.end=number, spans.eval_meta.evidence=list,
  spans.eval_meta.evidence.id=text, spans.eval_meta.evidence.text=text, spans.eval_meta.fingerprint=text,
  spans.eval_meta.hallucination=bool, spans.eval_meta.idle_ids=list, spans.eval_meta.label=text,
  spans.eval_meta.language=text, spans.eval_meta.ok=bool, spans.eval_meta.start=number, spans.eval_meta.supported=bool,
  spans.eval_meta.verifier=text, spans.eval_meta.verify_latency_ms=number, spans.input=text,
  spans.input_tokens=number, spans.kind=text, spans.latency_ms=number, spans.name=text, spans.output_tokens=number,
  spans.overhead=bool, spans.result_seq=number, spans.selected_next_agent=text, spans.seq=number,
  spans.span_id=text, spans.started_at=text, spans.tokens=number, spans.tool_args, spans.tool_error=text,
  spans.tool_name=text, spans.tool_result=text, started_at=text, status=text, success=bool,
  task_id=text, team=text, temperature=number, terminated_by=text, thread_id=text, tools_called=list,
  tools_called.input_parameters, tools_called.input_parameters.topK=number, tools_called.name=text,
  total_tokens=number, total_turns=number]
pentad users list --json: [email=text, owner=bool, roles, roles.default=text]
pentad verify --json: [confidence=number, confident=bool, contradicted=bool, evidence=list,
  evidence=text, excerpted=bool, id=text, label=text, language=text, supported=bool, verifier=text]
pentad views list --json: [by, environment, name=text, since=text, until, where=list, where=text]
pentad views save --json: [by, environment, name=text, since=text, until, where=list, where=text]
route /: [GET]
route /account: [GET, POST]
route /alerts: [GET]
route /alerts/delete: [POST]
route /alerts/new: [GET, POST]
route /alerts/one: [GET]
route /api/alerts: [GET, POST]
route /api/alerts/{}: [DELETE, GET]
route /api/batches: [GET, POST]
route /api/batches/{}: [GET]
route /api/board: [GET]
route /api/commands/edit/{}: [POST]
route /api/commands/read/{}: [GET]
route /api/commands/send/{}: [POST]
route /api/compare: [GET]
route /api/datasets/{}/changes: [GET]
route /api/datasets/{}/undo: [POST]
route /api/findings: [GET]
route /api/gate: [GET]
route /api/public/otel/v1/traces: [POST]
route /api/ranking: [GET]
route /api/runs: [GET, POST]
route /api/runs/{}: [GET]
route /api/scores: [GET]
route /api/views: [GET]
route /api/views/{}: [DELETE, PUT]
route /audit: [GET]
route /batches: [GET]
route /batches/{}: [GET]
route /claims: [GET]
route /collections: [GET]
route /collections/apply: [GET, POST]
route /collections/new: [GET, POST]
route /collections/{}: [GET, POST]
route /collections/{}/delete: [POST]
route /collections/{}/rate: [POST]
route /collections/{}/try: [GET, POST]
route /compare: [GET]
route /criteria: [GET]
route /criteria/new: [GET, POST]
route /criteria/{}: [GET, POST]
route /criteria/{}/delete: [POST]
route /datasets: [GET, POST]
route /datasets/add-run: [POST]
route /datasets/undo: [POST]
route /datasets/{}: [GET]
route /datasets/{}/delete: [POST]
route /failures: [GET]
route /failures/cause: [POST]
route /failures/dataset: [POST]
route /form-token: [GET]
route /healthz: [GET]
route /jobs: [GET]
route /jobs/batch: [GET]
route /jobs/retry: [POST]
route /join: [GET, POST]
route /keys: [GET, POST]
route /keys/{}/revoke: [POST]
route /language: [GET]
route /members: [GET]
route /members/invite: [POST]
route /members/remove: [POST]
route /members/role: [POST]
route /members/withdraw: [POST]
route /metrics: [GET]
route /openapi.json: [GET]
route /people: [GET]
route /people/audit: [GET]
route /people/owner: [POST]
route /people/remove: [POST]
route /people/reset: [POST]
route /production: [GET]
route /production/views: [POST]
route /projects: [GET]
route /projects/new: [POST]
route /projects/switch: [POST]
route /prompts: [GET, POST]
route /prompts/{}: [GET, POST]
route /prompts/{}/label: [POST]
route /review: [GET]
route /review/cause: [POST]
route /review/causes: [GET, POST]
route /review/correct: [POST]
route /review/label: [GET, POST]
route /rules: [GET]
route /rules/new: [GET, POST]
route /rules/{}: [GET, POST]
route /rules/{}/delete: [POST]
route /runs: [GET]
route /runs/{}: [GET]
route /sign-in: [GET, POST]
route /sign-on: [GET]
route /sign-on/callback: [GET]
route /sign-out: [POST]
route /start: [GET]
route /start/demo: [POST]
route /start/upload: [POST]
route /static/pentad.css: [GET]
route /static/pentad.js: [GET]
route /static/pentad.svg: [GET]
route /threads: [GET]
route /threads/{}: [GET]
route /v1/annotations: [GET, POST]
route /v1/annotations/{}: [DELETE, GET, PUT]
route /v1/datasets: [GET]
route /v1/datasets/{}: [DELETE, GET, POST]
route /v1/datasets/{}/goldens: [POST]
route /v1/datasets/{}/goldens/{}: [DELETE, GET, PUT]
route /v1/datasets/{}/queue: [POST]
route /v1/datasets/{}/run: [POST]
route /v1/datasets/{}/versions: [GET, POST]
route /v1/evaluate: [POST]
route /v1/evaluate/spans/{}: [POST]
route /v1/evaluate/threads/{}: [POST]
route /v1/evaluate/traces/{}: [POST]
route /v1/evaluation-rules: [GET, POST]
route /v1/evaluation-rules/{}: [DELETE, GET, PUT]
route /v1/experiment: [POST]
route /v1/logs: [POST]
route /v1/metric-collections: [GET, POST]
route /v1/metric-collections/{}: [DELETE, GET, PUT]
route /v1/metric/{}: [GET]
route /v1/metrics: [GET, POST]
route /v1/metrics-data: [GET]
route /v1/metrics/batch: [POST]
route /v1/metrics/{}: [GET, PUT]
route /v1/prompts: [GET, POST]
route /v1/prompts/{}: [DELETE]
route /v1/prompts/{}/branches: [GET, POST]
route /v1/prompts/{}/branches/{}: [DELETE, PUT]
route /v1/prompts/{}/commits: [GET]
route /v1/prompts/{}/commits/{}: [GET]
route /v1/prompts/{}/labels/{}: [DELETE, GET, PUT]
route /v1/prompts/{}/versions: [GET, POST]
route /v1/prompts/{}/versions/{}: [GET]
route /v1/spans: [GET]
route /v1/spans/{}: [GET]
route /v1/test-run: [POST, PUT]
route /v1/test-runs: [GET, POST]
route /v1/test-runs/{}: [GET]
route /v1/threads: [GET]
route /v1/threads/{}: [GET]
route /v1/traces: [GET, POST]
route /v1/traces/{}: [GET]
route /v2/annotations: [GET, POST]
route /v2/annotations/{}: [DELETE, GET, PUT]
route /v2/datasets: [GET, POST]
route /v2/datasets/{}: [DELETE, GET]
route /v2/datasets/{}/goldens: [POST]
route /v2/datasets/{}/goldens/{}: [DELETE, GET, PUT]
route /v2/datasets/{}/queue: [POST]
route /v2/datasets/{}/run: [POST]
route /v2/datasets/{}/versions: [GET, POST]
route /v2/deletions: [POST]
route /v2/evaluate: [POST]
route /v2/evaluate/spans/{}: [POST]
route /v2/evaluate/stored: [GET, POST]
route /v2/evaluate/threads/{}: [POST]
route /v2/evaluate/traces/{}: [POST]
route /v2/evaluation-rules: [GET, POST]
route /v2/evaluation-rules/{}: [DELETE, GET, PUT]
route /v2/jobs: [GET]
route /v2/jobs/retry: [POST]
route /v2/metric-collections: [GET, POST]
route /v2/metric-collections/{}: [DELETE, GET, PUT]
route /v2/metrics: [GET, POST]
route /v2/metrics-batch: [POST]
route /v2/metrics-data: [GET]
route /v2/metrics/{}: [GET, PUT]
route /v2/prompts: [GET, POST]
route /v2/prompts/{}: [DELETE]
route /v2/prompts/{}/branches: [GET, POST]
route /v2/prompts/{}/branches/{}: [DELETE, PUT]
route /v2/prompts/{}/commits: [GET]
route /v2/prompts/{}/commits/{}: [GET]
route /v2/prompts/{}/labels/{}: [DELETE, GET, PUT]
route /v2/prompts/{}/versions: [GET, POST]
route /v2/prompts/{}/versions/{}: [GET]
route /v2/spans: [GET]
route /v2/spans/{}: [GET]
route /v2/test-runs: [GET, POST]
route /v2/test-runs/{}: [GET]
route /v2/threads: [GET]
route /v2/threads/{}: [GET]
route /v2/traces: [GET, POST]
route /v2/traces/{}: [GET]
query of POST /api/alerts: [dry_run]
query of GET /api/batches: [limit, offset]
query of GET /api/board: [batch, production, since, until, environment, where, view, by, native]
query of GET /api/compare: [batch, production, since, until, environment, where, view, a,
  b, against, detect]
query of POST /api/datasets/{}/undo: [redo]
query of GET /api/findings: [batch, production, since, until, environment, where, view]
query of GET /api/gate: [batch, production, since, until, environment, where, view, min, max,
  baseline, against, watch, allow_chance]
query of GET /api/ranking: [batch, 'on', detect]
query of GET /api/ranking requires: [batch]
query of GET /api/runs: [batch, production, since, until, environment, where, view, success,
  search, limit, cursor]
query of GET /api/scores: [batch, production, since, until, environment, where, view, success,
  search, limit, cursor]
query of GET /v1/annotations: [pageSize, start, end, page, sortBy, ascending, traceUuid, spanUuid,
  threadId, fieldType, type]
query of GET /v1/datasets/{}: [finalized]
query of GET /v1/evaluation-rules: [pageSize, start, end, page, dataModel]
query of GET /v1/metrics-data: [pageSize, start, end, page, multiTurn, searchTerm]
query of GET /v1/prompts/{}/commits: [branch]
query of GET /v1/prompts/{}/commits/{}: [branch]
query of GET /v1/spans: [pageSize, start, end, page, cursor, ascending, environment, promptAlias,
  promptVersion, promptLabel, promptCommitHash, embedder, topK, chunkSize, sortBy, traceUuid,
  type, name, hasError, model]
query of GET /v1/test-runs: [pageSize, start, end, page, sortBy, ascending, status, multiTurn]
query of GET /v1/threads: [pageSize, start, end, page, cursor, ascending, environment, sortBy]
query of GET /v1/traces: [pageSize, start, end, page, cursor, ascending, environment, sortBy]
query of GET /v2/annotations: [pageSize, start, end, page, sortBy, ascending, traceUuid, spanUuid,
  threadId, fieldType, type]
query of GET /v2/datasets/{}: [finalized]
query of GET /v2/evaluate/stored: [id]
query of GET /v2/evaluation-rules: [pageSize, start, end, page, dataModel]
query of GET /v2/jobs: [pageSize, start, end, page, status]
query of GET /v2/metrics-data: [pageSize, start, end, page, multiTurn, searchTerm]
query of GET /v2/prompts/{}/commits: [branch]
query of GET /v2/prompts/{}/commits/{}: [branch]
query of GET /v2/spans: [pageSize, start, end, page, cursor, ascending, environment, promptAlias,
  promptVersion, promptLabel, promptCommitHash, embedder, topK, chunkSize, sortBy, traceUuid,
  type, name, hasError, model]
query of GET /v2/test-runs: [pageSize, start, end, page, sortBy, ascending, status, multiTurn]
query of GET /v2/threads: [pageSize, start, end, page, cursor, ascending, environment, sortBy]
query of GET /v2/traces: [pageSize, start, end, page, cursor, ascending, environment, sortBy]
pentad.toml: [db, judge, verifier, critic.names, critic.approval_word, search.tools, prices.*.input,
  prices.*.output, prices.*.cached, prices.*.cache_write, limits.file_bytes, limits.decompressed_bytes,
  limits.document_bytes, limits.run_bytes, limits.runs, limits.nesting, limits.sql_seconds,
  limits.sql_rows, masking.emails, masking.phones, judges.*.model, judges.*.base_url, judges.*.api_key_env,
  judges.*.headers_env, judges.*.concurrency, judges.*.requests_per_minute, judges.*.timeout_seconds,
  judges.*.max_output_tokens, judges.*.options, judging.concurrency, judging.requests_per_minute,
  judging.timeout_seconds, judging.retries, judging.wait_seconds, judging.cache, judging.max_cost_usd,
  judging.daily_cost_usd, findings.illusory_citations, findings.misattributed_claims, findings.brittle_grader,
  findings.hollow_search, findings.rubber_stamp_critic, findings.flaky_tasks, server.body_bytes,
  server.cases_per_request, server.requests_per_second, server.backlog_spans, server.busy_seconds,
  server.url, sign_on.issuer, sign_on.client_id, sign_on.client_secret_env, sign_on.scopes,
  sign_on.trust_emails, sign_on.domains, sign_on.groups, sign_on.groups_claim, sign_on.project,
  sign_on.role, review.overlap, retention.days, jobs.in_server, jobs.at_once, jobs.attempts,
  jobs.retry_seconds, jobs.lease_seconds, online.quiet_seconds, online.rootless_seconds, online.light_traffic,
  online.thread_idle_seconds, traces.input, traces.output, alerts.check_seconds, channels.*.url,
  channels.*.url_env, channels.*.kind, channels.*.secret, channels.*.secret_env, channels.*.to,
  channels.*.sender, channels.*.username, channels.*.starttls, channels.*.timeout_seconds]
variables: [PENTAD_API_KEY, PENTAD_CONFIG, PENTAD_DB, PENTAD_DEBUG, PENTAD_JUDGE, PENTAD_MASK_KEY,
  PENTAD_SERVER, PENTAD_SIGN_ON_SECRET, PENTAD_VERIFIER]
figures: [pass_at_1=outcome, pass_any=outcome, pass_all=outcome, format_invalid_rate=outcome,
  pass_at_1_ws_robust=outcome, false_negative_count=outcome, field_accuracy=outcome, exec_acc=outcome,
  valid_rate=outcome, objective_correct_rate=outcome, structure_pass_rate=outcome, user_rating=outcome,
  cheap_pass_rate=outcome, strong_pass_rate=outcome, tokens_per_success=cost, cost_per_success=cost,
  avg_tokens=cost, avg_cost=cost, overhead_rate=cost, escalation_rate=cost, verify_cost_usd=cost,
  avg_verify_latency=cost, cheap_cost=cost, gate_cost=cost, strong_cost=cost, loop_rate=efficiency,
  p95_latency=efficiency, p50_latency=efficiency, avg_turns=efficiency, error_rate=efficiency,
  grounded_pct=grounding, cite_f1=grounding, citation_f1_entailment=grounding, cite_precision=grounding,
  citation_precision_entailment=grounding, cite_recall=grounding, citation_recall_entailment=grounding,
  sources_present_rate=grounding, search_success_rate=grounding, avg_search_calls=grounding,
  avg_search_ok=grounding, ground_ratio=grounding, recency=grounding, report_sources=grounding,
  claim_verified_rate=verification, misattribution=verification, false_approval=verification,
  wrong_approved_rate=verification, useful_rejection=verification, verify_absent_fail=verification,
  examiner_tpr=verification, examiner_tnr=verification, hallucination_risk=verification, duplicate_claims=verification,
  critic_engaged=verification, critic_msgs=verification, critic_routes=verification, revisions=verification,
  needless_escalation=verification, missed_escalation=verification]
findings: [rubber_stamp_critic, illusory_citations, misattributed_claims, hollow_search, brittle_grader,
  flaky_tasks, unverified_citations]
metric Agent Loop Detection: [repetition_threshold, similarity_threshold]
metric Answer Relevancy: []
metric Argument Correctness: []
metric Attribution: []
metric Bias: []
metric Citation F1: []
metric Citation Precision: []
metric Citation Recall: []
metric Claim Verified Rate: []
metric Contextual Precision: []
metric Contextual Recall: []
metric Contextual Relevancy: []
metric Conversation Completeness: []
metric Conversational DAG: [dag]
metric Conversational DAG requires: [dag]
metric Conversational G-Eval: [criteria, evaluation_steps, evaluation_params, rubric]
metric DAG: [dag]
metric DAG requires: [dag]
metric Distinct Claims: []
metric Exact Match: []
metric Faithfulness: [unsupported_passes]
metric G-Eval: [criteria, evaluation_steps, evaluation_params, rubric]
metric Goal Accuracy: []
metric Hallucination: []
metric Json Correctness: [expected_schema]
metric Knowledge Retention: []
metric Misuse: [domain]
metric Misuse requires: [domain]
metric Non-Advice: [advice_types]
metric Non-Advice requires: [advice_types]
metric Pattern Match: [pattern, ignore_case, anywhere]
metric Pattern Match requires: [pattern]
metric PII Leakage: []
metric Plan Adherence: []
metric Plan Quality: []
metric Prompt Alignment: [prompt_instructions]
metric Prompt Alignment requires: [prompt_instructions]
metric Role Adherence: [role]
metric Role Violation: [role]
metric Role Violation requires: [role]
metric Step Efficiency: []
metric Summarization: [n, assessment_questions]
metric Task Completion: [task]
metric Tool Correctness: [evaluation_params, should_consider_ordering, should_exact_match]
metric Tool Permission: [allowed_tools, denied_tools]
metric Tool Use: [available_tools]
metric Tool Use requires: [available_tools]
metric Topic Adherence: [relevant_topics]
metric Topic Adherence requires: [relevant_topics]
metric Toxicity: []
metric Turn Contextual Precision: [window_size]
metric Turn Contextual Recall: []
metric Turn Contextual Relevancy: [window_size]
metric Turn Faithfulness: [window_size, unsupported_passes]
metric Turn Relevancy: [window_size]
metric answer grader: []
metric citation_f1_entailment: [max, min]
metric citation_precision_entailment: [max, min]
metric citation_recall_entailment: [max, min]
metric cite_f1: [max, min]
metric cite_precision: [max, min]
metric cite_recall: [max, min]
metric cost_usd: [max, min]
metric critic_engaged: [max, min]
metric critic_msgs: [max, min]
metric critic_routes: [max, min]
metric duplicate_claims: [max, min]
metric errored: [max, min]
metric escalated: [max, min]
metric exact grader: []
metric exec_correct: [max, min]
metric false_approval: [max, min]
metric field_accuracy: [max, min]
metric fields grader: []
metric format grader: []
metric format_valid: [max, min]
metric gaia grader: []
metric ground_ratio: [max, min]
metric grounded: [max, min]
metric hallucination_risk: [max, min]
metric input_tokens: [max, min]
metric latency_ms: [max, min]
metric looped: [max, min]
metric misattribution: [max, min]
metric n_grounded: [max, min]
metric n_search: [max, min]
metric n_search_ok: [max, min]
metric objective grader: []
metric objective_correct: [max, min]
metric output_tokens: [max, min]
metric overhead_rate: [max, min]
metric overhead_tokens: [max, min]
metric recency: [max, min]
metric report_sources: [max, min]
metric revisions: [max, min]
metric search_success_rate: [max, min]
metric sources_present: [max, min]
metric sql grader: []
metric sql_valid: [max, min]
metric structure grader: []
metric structure_pass: [max, min]
metric success: [max, min]
metric success_ws_robust: [max, min]
metric tool_calls: [max, min]
metric tool_errors: [max, min]
metric total_tokens: [max, min]
metric total_turns: [max, min]
metric useful_rejection: [max, min]
metric verify_absent_fail: [max, min]
metric verify_cost_usd: [max, min]
view runs: [project_id, run_id, status, recorded_at, started_at, batch_id, task_id, team,
  level, model_name, terminated_by, grader, graded_by, failure_stage, root_cause, cause_source,
  name, environment, thread_id, user_id, attempt, hops, seed, max_messages, total_turns, input_tokens,
  output_tokens, total_tokens, overhead_tokens, temperature, cost_usd, latency_ms, success,
  format_valid, escalated, stop_reason, grade_error, cause_note, expected, input, output,
  tags, marks, judge_meta, metadata]
view events: [project_id, run_id, seq, message_type, agent_name, agent_role, content, content_truncated,
  call_id, tool_name, tool_args, tool_result, tool_result_hash, tool_error, selected_next_agent,
  selector_reason, tokens, input_tokens, output_tokens, latency_ms, eval_meta]
view v_runs: [project_id, run_id, status, recorded_at, started_at, batch_id, task_id, team,
  level, model_name, terminated_by, grader, graded_by, failure_stage, root_cause, cause_source,
  name, environment, thread_id, user_id, attempt, hops, seed, max_messages, total_turns, input_tokens,
  output_tokens, total_tokens, overhead_tokens, temperature, cost_usd, latency_ms, success,
  format_valid, escalated, stop_reason, grade_error, cause_note, expected, input, output,
  tags, marks, judge_meta, metadata, project, batch_created_at]
view v_run_events: [batch_id, task_id, attempt, team, level, hops, model_name, success, project_id,
  run_id, seq, message_type, agent_name, agent_role, content, content_truncated, call_id,
  tool_name, tool_args, tool_result, tool_result_hash, tool_error, selected_next_agent, selector_reason,
  tokens, input_tokens, output_tokens, latency_ms, eval_meta]
view v_figures: [project_id, batch_id, n_runs, pass_at_1, pass_any, pass_all, format_invalid_rate,
  pass_at_1_ws_robust, false_negative_count, field_accuracy, exec_acc, valid_rate, objective_correct_rate,
  structure_pass_rate, user_rating, cheap_pass_rate, strong_pass_rate, tokens_per_success,
  cost_per_success, avg_tokens, avg_cost, overhead_rate, escalation_rate, verify_cost_usd,
  avg_verify_latency, cheap_cost, gate_cost, strong_cost, loop_rate, p95_latency, p50_latency,
  avg_turns, error_rate, grounded_pct, cite_f1, citation_f1_entailment, cite_precision, citation_precision_entailment,
  cite_recall, citation_recall_entailment, sources_present_rate, search_success_rate, avg_search_calls,
  avg_search_ok, ground_ratio, recency, report_sources, claim_verified_rate, misattribution,
  false_approval, wrong_approved_rate, useful_rejection, verify_absent_fail, examiner_tpr,
  examiner_tnr, hallucination_risk, duplicate_claims, critic_engaged, critic_msgs, critic_routes,
  revisions, needless_escalation, missed_escalation]
view mv_batch_summary: [project_id, batch_id, team, level, n_runs, pass_at_1, format_invalid_rate,
  loop_rate, avg_turns, avg_tokens, tokens_per_success, p95_latency, last_started_at]
view mv_passk: [project_id, batch_id, task_id, k, pass_any, pass_all]
view mv_tool_summary: [project_id, batch_id, tool_name, calls, errors, failed, empty, avg_latency]
view v_research_grounding: [project_id, run_id, batch_id, task_id, hops, sources_present,
  cite_precision, cite_recall, cite_f1, citation_precision_entailment, citation_recall_entailment,
  citation_f1_entailment, n_claims, n_supported, n_misattributed, duplicate_claims, verifier]
view v_research_grounding_summary: [project_id, batch_id, hops, n_runs, sources_present_rate,
  cite_precision, cite_recall, cite_f1, citation_precision_entailment, citation_recall_entailment,
  citation_f1_entailment, claim_verified_rate, misattribution, duplicate_claims]
view v_analysis_grounded: [project_id, run_id, batch_id, task_id, n_search, n_search_ok, needs_search,
  grounded, recency, report_sources]
view v_analysis_grounded_summary: [project_id, batch_id, n_runs, grounded_pct, avg_search_calls,
  avg_search_ok, search_success_rate]
view v_cppx_grounding: [project_id, run_id, batch_id, task_id, n_facts, n_grounded, ground_ratio,
  objective_correct, structure_pass]
view v_cppx_grounding_summary: [project_id, batch_id, n_runs, ground_ratio, objective_correct_rate,
  structure_pass_rate]
view v_verification_quality: [project_id, run_id, batch_id, task_id, success, critic_engaged,
  critic_routes, critic_msgs, revisions, false_approval, useful_rejection, verify_absent_fail]
view v_run_features: [project_id, run_id, batch_id, task_id, n_events, agent_msgs, handoffs,
  tool_calls, tool_results, tool_errors, any_tool_err, selector_calls, revisions, verifications,
  distinct_tools, truncated_results, evaluator_scores, first_tool_seq, final_seq]
