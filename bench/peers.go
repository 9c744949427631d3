package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const (
	peersProject = "bench/peers"
	// A shorter run would count too much of the JIT's work against the peer.
	shortestPeerSeconds = 20
)

// jvmFlags favour throughput over short pauses. Flink needs Unsafe, and Kafka's codecs are native.
var jvmFlags = []string{
	"-Xms1g", "-Xmx1g", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages", "-XX:+UseCompactObjectHeaders",
	"--sun-misc-unsafe-memory-access=allow", "--enable-native-access=ALL-UNNAMED",
}

func (h *harness) buildPeers() error {
	if h.peerClassPath != "" {
		return nil
	}
	maven := h.command("mvn", "--quiet", "--batch-mode", "--file", peersProject, "compile")
	maven.Stdout = maven.Stderr
	if _, err := maven.run(); err != nil {
		return fmt.Errorf("building the peers needs Maven 3.10 and a JDK of version 25 or later: %w", err)
	}
	libraries, err := os.ReadFile(peersProject + "/target/classpath")
	if err != nil {
		return err
	}
	h.peerClassPath = peersProject + "/target/classes:" + string(libraries)
	return nil
}

// peerSettingsFor appends the user's settings to a job's. Of two with one key, the later holds.
func (h *harness) peerSettingsFor(job ...string) []string {
	cores := strconv.Itoa(runtime.NumCPU())
	return slices.Concat([]string{"parallelism.default=" + cores}, job, strings.Fields(h.peerSettings))
}

func setting(settings []string, key string) (value string) {
	for _, s := range settings {
		if v, ok := strings.CutPrefix(s, key+"="); ok {
			value = v
		}
	}
	return value
}

// runPeer runs a job of bench/peers, which times itself once it is warm.
func (h *harness) runPeer(t trial, settings []string) (sample, error) {
	if err := h.buildPeers(); err != nil {
		return sample{}, err
	}
	p := h.command(javaPath(), h.javaArgs(t, settings)...)
	var stdout bytes.Buffer
	p.Stdout = &stdout
	s, err := p.run()
	if err != nil {
		return s, err
	}
	var timing struct {
		Share, Seconds float64
		CPUSeconds     float64 `json:"cpu_seconds"`
	}
	if err := json.Unmarshal(stdout.Bytes(), &timing); err != nil {
		return s, fmt.Errorf("reading the peer's timing from %q: %w", stdout.String(), err)
	}
	if timing.Seconds < shortestPeerSeconds {
		log.Printf("%s was timed for under %d s, which may wrong it; raise -scale", t.name, shortestPeerSeconds)
	}
	s.Records, s.Seconds, s.CPUSeconds = timing.Share*float64(t.records), timing.Seconds, timing.CPUSeconds
	return s, nil
}

func javaPath() string {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return filepath.Join(home, "bin", "java")
	}
	return "java"
}

// javaArgs gives the settings that start with a dash to the JVM, and the rest to the job.
func (h *harness) javaArgs(t trial, settings []string) []string {
	classPath := h.peerClassPath
	if setting(settings, "api") == "streams" { // It has a newer Kafka client than Flink: see pom.xml.
		classPath = peersProject + "/target/streams-client.jar:" + classPath
	}
	jvm := append(slices.Clone(jvmFlags), "-Djava.io.tmpdir="+t.dir, "-cp", classPath)
	job := []string{"peers.Main", "records=" + strconv.Itoa(t.lines)}
	for _, s := range settings {
		if strings.HasPrefix(s, "-") {
			jvm = append(jvm, s)
		} else {
			job = append(job, s)
		}
	}
	return append(jvm, job...)
}

// stripes names the trial's input so that Flink reads it in parallel: see Stripes.java.
func stripes(t trial, settings []string) string {
	if info, err := os.Stat(t.input); err == nil && info.IsDir() {
		return t.input
	}
	return "stripes://" + setting(settings, "parallelism.default") + t.input
}

// flinkOnFile is a side that runs a job from a file to a folder, by either of Flink's APIs.
func flinkOnFile(name string, input dataset, script string, job ...string) side {
	return side{name: name, peer: true, input: input, measure: func(h *harness, t trial) (sample, error) {
		settings := h.peerSettingsFor(job...)
		from := stripes(t, settings)
		settings = append(settings, "from="+from, "to="+t.out)
		if setting(settings, "api") == "sql" {
			path, err := writeScript(t, script, fileTables(t, from))
			if err != nil {
				return sample{}, err
			}
			settings = append(settings, "script="+path)
		}
		s, err := h.runPeer(t, settings)
		return withOutput(s, err, t.out)
	}}
}
