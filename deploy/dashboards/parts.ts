// The few kinds of panel that the dashboards use.
import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import * as table from "@grafana/grafana-foundation-sdk/table";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";

export type Panel = timeseries.PanelBuilder | table.PanelBuilder;
/** Each legend with its PromQL. */
type Queries = Record<string, string>;

const datasource = { type: "prometheus", uid: "${datasource}" };

export function chart(title: string, unit: string, description: string, queries: Queries): Panel {
  const panel = new timeseries.PanelBuilder()
    .title(title)
    .description(description)
    .datasource(datasource)
    .unit(unit)
    .min(0)
    .span(12)
    .height(8)
    .legend(new common.VizLegendOptionsBuilder().showLegend(true).placement(common.LegendPlacement.Bottom));
  Object.entries(queries).forEach(([legend, query], index) =>
    panel.withTarget(
      new prometheus.DataqueryBuilder().refId("ABCDEF"[index]).expr(query).legendFormat(legend),
    ),
  );
  return panel;
}

/** The present values as a table, the largest first. A row may lead to another dashboard. */
export function ranking(
  title: string,
  unit: string,
  description: string,
  query: string,
  leadsTo?: { uid: string; labels: string[] },
): Panel {
  const target = new prometheus.DataqueryBuilder().refId("A").expr(query).instant();
  const panel = new table.PanelBuilder()
    .title(title)
    .description(description)
    .datasource(datasource)
    .unit(unit)
    .span(24)
    .height(9)
    .sortBy([new common.TableSortByFieldStateBuilder().displayName("Value").desc(true)])
    .withTransformation({ id: "organize", options: { excludeByName: { Time: true } } })
    .withTarget(target.format(prometheus.PromQueryFormat.Table));
  if (!leadsTo) return panel;
  const choices = leadsTo.labels.map((label) => `&var-${label}=\${__data.fields.${label}}`);
  const url = `/d/${leadsTo.uid}?\${__url_time_range}&var-datasource=\${datasource}${choices.join("")}`;
  return panel.dataLinks([new dashboard.DashboardLinkBuilder("Details").url(url)]);
}

/** Each label becomes a variable, whose choices the earlier ones narrow. */
export function board(uid: string, title: string, labels: string[], panels: Panel[]): dashboard.Dashboard {
  const made = new dashboard.DashboardBuilder(`linewatch / ${title}`)
    .uid(uid)
    .tags(["linewatch"])
    .refresh("1m")
    .time({ from: "now-3h", to: "now" })
    .link(
      new dashboard.DashboardLinkBuilder("linewatch")
        .type(dashboard.DashboardLinkType.Dashboards)
        .tags(["linewatch"])
        .keepTime(true),
    )
    .withVariable(new dashboard.DatasourceVariableBuilder("datasource").type("prometheus"));
  labels.forEach((label, index) => {
    const earlier = labels.slice(0, index).map((name) => `${name}=~"$${name}"`);
    const metric = label === "instance" ? "linewatch_build_info" : "linewatch_samples_total";
    made.withVariable(
      new dashboard.QueryVariableBuilder(label)
        .datasource(datasource)
        .query(`label_values(${metric}{${earlier.join(",")}}, ${label})`)
        .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
        .multi(true)
        .includeAll(true)
        .allValue(".*"),
    );
  });
  for (const panel of panels) made.withPanel(panel);
  return made.build();
}
