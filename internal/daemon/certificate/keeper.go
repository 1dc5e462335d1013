package certificate

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/haldane-dev/haldane/rollout/watch"
)

// The objects that the certificate lives in. The daemon's role names them.
const (
	secretName        = "haldane-webhook"
	configurationName = "haldane"
)

const retryAfter = 2 * time.Second

// Keeper runs in every replica.
type Keeper struct {
	Client    client.Client
	Watcher   rest.Interface
	Namespace string
	Log       *zap.Logger

	served atomic.Pointer[tls.Certificate]
}

// GetCertificate is for a tls.Config.
func (k *Keeper) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if served := k.served.Load(); served != nil {
		return served, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}

// Expiry is when the certificate that is served runs out, or zero while there is none.
func (k *Keeper) Expiry() time.Time {
	if served := k.served.Load(); served != nil {
		return served.Leaf.NotAfter
	}
	return time.Time{}
}

// Start keeps the certificate valid and trusted until the context ends.
func (k *Keeper) Start(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	k.watch(ctx, changed)
	for {
		next := time.Now().Add(retryAfter)
		// Replicas race to write the same things, and the losers then find them written.
		err := retry.OnError(retry.DefaultRetry, lostRace, func() error { return k.sync(ctx, &next) })
		if err != nil && ctx.Err() == nil {
			k.Log.Error("could not create or renew the webhook's certificate", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(time.Until(next)):
		}
	}
}

func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

func (k *Keeper) watch(ctx context.Context, changed chan<- struct{}) {
	registration := registrationv1.SchemeGroupVersion
	for _, query := range []watch.Query{
		{Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: k.Namespace, Field: "metadata.name=" + secretName},
		{Resource: registration.WithResource("mutatingwebhookconfigurations"), Field: "metadata.name=" + configurationName},
		{Resource: registration.WithResource("validatingwebhookconfigurations"), Field: "metadata.name=" + configurationName},
	} {
		watched := watch.Metadata(k.Watcher, query)
		watched.OnChange(func(*metav1.ObjectMeta) {
			select {
			case changed <- struct{}{}:
			default:
			}
		})
		go watched.Run(ctx)
	}
}

// sync serves a certificate only once the API server has been told to trust it.
func (k *Keeper) sync(ctx context.Context, next *time.Time) error {
	configurations, err := k.configurations(ctx)
	if err != nil {
		return err
	}
	hosts := hostsOf(configurations)
	ring, err := k.keyring(ctx, hosts)
	if err != nil {
		return fmt.Errorf("reading or writing Secret %s/%s: %w", k.Namespace, secretName, err)
	}
	for _, configuration := range configurations {
		if !configuration.trust(ring.bundle()) {
			continue
		}
		if err := k.Client.Update(ctx, configuration.object); err != nil {
			return err
		}
	}
	certificate, until := ring.serving(hosts, time.Now())
	k.served.Store(certificate)
	*next = until
	return nil
}

func (k *Keeper) keyring(ctx context.Context, hosts []string) (keyring, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, Name: secretName}}
	err := k.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if certificate, _ := keyring(secret.Data).serving(hosts, time.Now()); certificate != nil {
		return secret.Data, nil
	}
	if secret.Data, err = keyring(secret.Data).renewed(hosts, k.served.Load(), time.Now()); err != nil {
		return nil, err
	}
	k.Log.Info("issuing a certificate for the webhook", zap.Strings("hosts", hosts))
	if secret.ResourceVersion == "" {
		return secret.Data, k.Client.Create(ctx, secret)
	}
	return secret.Data, k.Client.Update(ctx, secret)
}

// configuration is a webhook configuration of either kind.
type configuration struct {
	object  client.Object
	clients []*registrationv1.WebhookClientConfig
}

func (k *Keeper) configurations(ctx context.Context) ([]configuration, error) {
	var mutating registrationv1.MutatingWebhookConfiguration
	var validating registrationv1.ValidatingWebhookConfiguration
	found := []configuration{{object: &mutating}, {object: &validating}}
	for _, configuration := range found {
		if err := k.Client.Get(ctx, client.ObjectKey{Name: configurationName}, configuration.object); err != nil {
			return nil, fmt.Errorf("reading the webhook configurations, which Haldane's manifests install: %w", err)
		}
	}
	for i := range mutating.Webhooks {
		found[0].clients = append(found[0].clients, &mutating.Webhooks[i].ClientConfig)
	}
	for i := range validating.Webhooks {
		found[1].clients = append(found[1].clients, &validating.Webhooks[i].ClientConfig)
	}
	return found, nil
}

// trust sets the bundle, and reports whether that changed anything.
func (c configuration) trust(bundle []byte) (changed bool) {
	for _, client := range c.clients {
		changed = changed || !bytes.Equal(client.CABundle, bundle)
		client.CABundle = bundle
	}
	return changed
}

// hostsOf lists the names by which the API server calls the webhooks.
func hostsOf(configurations []configuration) []string {
	var hosts []string
	for _, configuration := range configurations {
		for _, client := range configuration.clients {
			if service := client.Service; service != nil {
				hosts = append(hosts, service.Name+"."+service.Namespace+".svc")
			} else if address, err := url.Parse(*client.URL); err == nil {
				hosts = append(hosts, address.Hostname())
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
