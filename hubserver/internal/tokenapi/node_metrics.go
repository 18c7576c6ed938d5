package tokenapi

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sandhub/sandhub/hubserver/api"
)

func describeByNode(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("sandhub_node_"+name, help, append([]string{"node"}, labels...), nil)
}

var (
	clusterMetric   = prometheus.NewDesc("sandhub_cluster_up", "1 if the cluster could be asked about its nodes.", nil, nil)
	nodeStateMetric = describeByNode("state", "1 for the state that a node is in.", "state")
	runtimeMetric   = describeByNode("runtime", "1 for each runtime_class that a node can run.", "runtime")
	lackMetric      = describeByNode("lacks_image", "1 for each profile's image that a node has yet to get.", "image")
	countMetric     = describeByNode("sandboxes", "This hub's sandboxes on a node.")
	coresMetric     = describeByNode("cpu_cores", "A node's CPU.", "kind")
	memoryMetric    = describeByNode("memory_bytes", "A node's memory.", "kind")
	diskMetric      = describeByNode("disk_bytes", "The disk of a node's Docker.", "kind")
)

// nodeCollector asks the cluster at each scrape.
type nodeCollector struct{ *API }

func (nodeCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{clusterMetric, nodeStateMetric, runtimeMetric, lackMetric, countMetric, coresMetric, memoryMetric, diskMetric} {
		out <- desc
	}
}

func (c nodeCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 7*time.Second)
	defer cancel()
	nodes, err := c.Fleet.Nodes(ctx)
	if err != nil {
		gauge(clusterMetric, 0)
		return
	}
	gauge(clusterMetric, 1)
	// Two series with the same labels would fail the whole scrape.
	for _, n := range slices.CompactFunc(nodes, func(a, b api.Node) bool { return a.Name == b.Name }) {
		gauge(nodeStateMetric, 1, n.Name, n.State)
		gauge(countMetric, float64(n.Sandboxes), n.Name)
		gauge(coresMetric, n.CPU, n.Name, "total")
		gauge(coresMetric, n.CPUReserved, n.Name, "reserved")
		gauge(memoryMetric, float64(n.MemoryBytes), n.Name, "total")
		gauge(memoryMetric, float64(n.MemoryReserved), n.Name, "reserved")
		if n.DiskBytes > 0 {
			gauge(diskMetric, float64(n.DiskBytes), n.Name, "total")
			gauge(diskMetric, float64(n.DiskFreeBytes), n.Name, "free")
		}
		for _, runtime := range n.Runtimes {
			gauge(runtimeMetric, 1, n.Name, runtime)
		}
		for _, image := range n.LacksImages {
			gauge(lackMetric, 1, n.Name, image)
		}
	}
}
