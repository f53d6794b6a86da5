// Alerts: the state of each, and what has fired and resolved.
import { isNumber } from "../api/exact";
import { useGet } from "../api/resource";
import type { Alert, Definition, Row } from "../api/types";
import { clock, figure } from "../format";
import type { PageProps } from "../page";
import { href } from "../route";
import { Card, Heading } from "../ui/controls";
import { Ago } from "../ui/facts";
import { Badge, Empty, Loaded, Pulse } from "../ui/states";
import { Cell, Table, type TableColumn } from "../ui/table";

const tones = { firing: "bad", unknown: "warn", ok: "good", resolved: "good" } as const;
const urgency = (alert: Alert) => Object.keys(tones).indexOf(alert.state);
const groupsShown = 8;

export function Alerts({ views }: PageProps) {
  const metricsOf = (alert: Alert) => views.find(({ name }) => name === alert.view)?.metrics ?? [];
  const alerts = useGet<{ alerts: Alert[] }>("alerts", 1000);
  return (
    <>
      <Heading
        title="Alerts"
        about="Conditions from the configuration, checked as events arrive."
        badge={<Pulse resource={alerts} />}
      />
      <Loaded resource={alerts}>
        {({ alerts }) =>
          alerts.length ? (
            <>
              <div class="columns wide">
                {alerts
                  .toSorted((a, b) => urgency(a) - urgency(b))
                  .map((alert) => (
                    <State key={alert.name} alert={alert} metrics={metricsOf(alert)} />
                  ))}
              </div>
              <History alerts={alerts} metricsOf={metricsOf} />
            </>
          ) : (
            <div class="card">
              <Empty title="No alerts are declared">
                Add one under <code>alerts:</code> in millrace.yaml, such as{" "}
                <code>{"silence: {dataset: orders, quiet: 10m}"}</code>.
              </Empty>
            </div>
          )
        }
      </Loaded>
    </>
  );
}

/** Names and their values. Only values of `metrics`, each by its type, are formatted: a group's may be an id. */
const Pairs = ({ of, metrics }: { of: Row | null; metrics?: Definition[] }) => (
  <span class="labels">
    {Object.entries(of ?? {}).map(([name, value]) => (
      <span key={name}>
        <span class="muted">{name}</span>{" "}
        {metrics && isNumber(value) ? (
          figure(value, metrics.find((metric) => metric.name === name)?.type ?? "")
        ) : (
          <Cell value={value} />
        )}
      </span>
    ))}
  </span>
);

function State({ alert, metrics }: { alert: Alert; metrics: Definition[] }) {
  const { view, dataset, firing } = alert;
  return (
    <Card title={alert.name} aside={<Badge tone={tones[alert.state]}>{alert.state}</Badge>}>
      <div class="alert">
        {alert.description && <p>{alert.description}</p>}
        <p class="muted">{alert.condition}</p>
        {firing.slice(0, groupsShown).map(({ group, values, since }, i) => (
          <div key={i} class="firing">
            <Pairs of={group} />
            <Pairs of={values} metrics={metrics} />
            <small>
              since <Ago time={since} />
            </small>
          </div>
        ))}
        {firing.length > groupsShown && <p class="muted">and {firing.length - groupsShown} more groups</p>}
      </div>
      {alert.error && (
        <p class="notice warn">
          <strong>The last check failed.</strong> {alert.error}
        </p>
      )}
      {(alert.undelivered > 0 || alert.delivery_error) && (
        <p class="notice warn">
          <strong>{alert.undelivered} undelivered.</strong> {alert.delivery_error}
        </p>
      )}
      <footer>
        <a
          href={
            view
              ? href("explore", { view, range: "15m" })
              : href(alert.kind === "rejects" ? "rejects" : "pipeline", { dataset })
          }
        >
          {view ? `Explore ${view}` : `See ${dataset}`}
        </a>
        <span>
          {alert.notify?.length ? `Notifies ${alert.notify.join(", ")} · ` : ""}Checked <Ago time={alert.checked_at} />
        </span>
      </footer>
    </Card>
  );
}

type Notice = Alert["history"][number] & { alert: string; metrics: Definition[] };

const noticeColumns: TableColumn<Notice>[] = [
  { title: "Time", cell: ({ at }) => clock(at) },
  { title: "Alert", cell: ({ alert }) => <strong>{alert}</strong> },
  { title: "State", cell: ({ state }) => <Badge tone={tones[state]}>{state}</Badge> },
  { title: "Group", cell: ({ group }) => <Pairs of={group} /> },
  { title: "Values", cell: ({ values, metrics }) => <Pairs of={values} metrics={metrics} /> },
];

function History({ alerts, metricsOf }: { alerts: Alert[]; metricsOf: (alert: Alert) => Definition[] }) {
  const notices = alerts
    .flatMap((alert) => alert.history.map((notice) => ({ ...notice, alert: alert.name, metrics: metricsOf(alert) })))
    .sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  return (
    <Card title="History">
      {notices.length ? (
        <Table label="history" columns={noticeColumns} rows={notices} />
      ) : (
        <Empty title="Nothing has fired" />
      )}
    </Card>
  );
}
