package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/haldane-cd/haldane/internal/cli/doctor"
	"github.com/haldane-cd/haldane/internal/cli/serviceproxy"
)

func newDoctor(e *env) *cobra.Command {
	var options doctor.Options
	cmd := &cobra.Command{
		Use:   "doctor [CANARY...]",
		Short: "Check the installation, and that each query returns data",
		Long: `Check the CRDs, the controller and its rights, the guard, KEDA, each Canary's router, and whether each of
its checks and rewritten scaler queries returns data. It changes nothing, and calls no Canary's webhook. A Prometheus
inside the cluster is asked through the API server. It exits with 1 if anything fails.`,
		Example: `  kubectl haldane doctor -A
  kubectl haldane doctor web --prometheus http://localhost:9090
  kubectl haldane doctor web --use-secrets --prometheus thanos.monitoring=http://localhost:9090`,
		Args: noGroups, ValidArgsFunction: e.completeCanary,
	}
	e.bindControllerArgs(cmd, addToDeploymentUsage)
	e.bindAllNamespaces(cmd, "Check the Canaries of all namespaces")
	cmd.Flags().StringArrayVar(&options.Forwards, serviceproxy.ForwardFlag, nil, serviceproxy.ForwardFlagUsage)
	cmd.Flags().BoolVar(&options.UseSecrets, serviceproxy.SecretsFlag, false, serviceproxy.SecretsFlagUsage)
	strict := cmd.Flags().Bool("strict", false, "Fail on a warning, and on what could not be checked")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if e.allNamespaces && len(names) > 0 {
			return errors.New("-A checks every Canary in the cluster: give no name with it")
		}
		c, err := e.connectAndDiscover(cmd.Context())
		if err != nil {
			return err
		}
		options.Config, options.Kube, options.Dynamic = c.config, c.kube, c.dynamic
		options.Namespace, options.Controllers = c.namespace, c.controllers
		options.Canaries = c.named(names)
		report, err := doctor.Run(cmd.Context(), options)
		if err != nil {
			return err
		}
		failed := report.Count(doctor.Fail) > 0 || *strict && report.Count(doctor.Pass) < len(report.Results)
		return e.printAndExit(codeFor(failed), report, func() { e.printDoctorReport(report) })
	}
	return cmd
}

func (e *env) printDoctorReport(report doctor.Report) {
	signs := map[doctor.Verdict]cell{
		doctor.Pass: {"✓", green}, doctor.Warn: {"!", yellow}, doctor.Fail: {"✗", red}, doctor.Skip: {"?", faint},
	}
	var rows [][]cell
	for i, r := range report.Results {
		sign := signs[r.Verdict]
		rows = append(rows, []cell{{sign.text + " " + r.Subject, sign.colour}, {text: r.Message}})
		if i+1 == len(report.Results) || report.Results[i+1].Canary != r.Canary {
			e.printf("%s\n%s\n", e.colourize(bold, cmp.Or(r.Canary, "Installation")), e.table("  ", rows))
			rows = nil
		}
	}
	e.printf("%d passed, %d failed, %s, %d not checked\n",
		report.Count(doctor.Pass), report.Count(doctor.Fail), plural(report.Count(doctor.Warn), "warning", "warnings"),
		report.Count(doctor.Skip))
}
