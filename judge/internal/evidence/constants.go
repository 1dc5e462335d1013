package evidence

import "time"

// Every number that the checks rest on is here. Those that describe a histogram's shape are in package buckets.

// The shares of a metric's two budgets. Each set adds up to 1.
const (
	wholeShare   = 0.5  // of false rollbacks: the test on all steps, which finds the smallest harm
	slidingShare = 0.06 // each of the three windows for a fault that starts late
	outageShare  = 0.06
	limitShare   = 0.06
	strataShare  = 0.1 // all strata together
	trafficShare = 0.1

	sequenceShare = 0.55 // of bad promotions: the test on all steps, at every step
	settledShare  = 0.05 // the same on the later half, after a cold start
	lastLookShare = 0.4  // one more look as maxDuration ends, when waiting is no longer a choice
)

// Lengths, in steps that were judged.
const (
	Recent      = 3  // a pass needs so many last steps, so that it is never stale
	outageSteps = 2  // one step may be a restart
	firstFail   = 5  // harm must outlast a burst, and a mean of fewer steps says nothing of its own error
	shortWindow = 8  // the fewest in which one pod can be told from two bursts in a row
	longWindow  = 32 // finds late harm that is four times as small in variance
	keptMarks   = 48 // sums kept from the past: the last longWindow, and ever fewer before

	longestBurst = 75 * time.Second // as firstFail, for slow scrapes: a pause or a retry storm is over by then
	longestSwell = 5 * time.Minute  // of one pod's usual errors, as from one client or one bad connection
	longestStart = 10 * time.Minute // a JIT compiler or a cache gains most of its speed in this time
	slowWander   = 10 * time.Minute // a busy neighbour or a heap comes and goes in about this time
	farthestLeak = 30 * time.Minute // a trend of a few minutes says nothing of what lies further ahead
)

// Parts of maxDuration.
const (
	lastLook   = 0.1     // at its end, in which the estimate hardly moves
	startShare = 1.0 / 3 // the most that a start is taken to last: whoever set it short has an app that starts quickly
)

// Sizes of harm.
const (
	coldSize    = 0.25 // tolerances by which the control is behind, for its start to count as slow
	middleShare = 0.4  // of the canary's requests are in its middle pod and better ones: under half, so that of two it is the better
	outageSize  = 0.2  // of requests failing, beyond the old pods': no warm-up excuses it
	surgeSize   = 4    // tolerances: errors so far up need not last as long
	loneSwell   = 20   // times the usual errors, which such a spell may bring
	mostFail    = 0.5  // of requests failing: no app is healthy so, whatever it is compared with
	grossShare  = 0.05 // of requests, beyond twice the tolerance: users would call the route or the phase broken
	grossRatio  = 1.75 // the same for a time or a gauge; under two, so that "twice as slow" is clearly past it
	mostOfMean  = 0.75 // of the mean harm, or a whole tolerance, is in the middle pod: less, and one pod carries it
	burstShare  = 0.3  // of the canary's steps: more than this is how it is, and no burst
	burstSize   = 3    // one of the canary's bursts may be so many times the old pods' usual one

	leastMatched = 0.4 // of the canary's requests: one pod of two in a zone with old pods can speak for both
	missingShare = 0.1 // of all requests: shares are rounded, and probes are counted, by up to this much
	missingRoute = 0.5 // of one route's requests: clients' habits move a mix by less
	keptShare    = 0.6 // of their share: fresh pods that get less are being passed by
)

// What is assumed until the pods have shown otherwise. A weight is in degrees of freedom.
const (
	usualSpread    = 0.2  // tolerances between equal pods: a tolerance that is any tighter could not be met
	leastSpread    = 0.03 // of the value: equal pods on different nodes differ by so much, whatever the tolerance
	spreadWeight   = 3    // the fewest with which Student's t has a variance
	noiseWeight    = 4    // for counts being no noisier than chance makes them
	usualClump     = 2    // errors at a time, for a quick fail short of a surge: a client that gets one tries again
	errorSpread    = 0.5  // of a share: errors come from a few clients or one bad connection
	loadSpread     = 0.03 // between the loads of pods behind a balancer that deals out requests
	loadWeight     = 2    // less than spreadWeight, since kept connections make it ten times as much
	batches        = 4    // parts of a window, whose scatter shows its noise; longer parts take in more wander
	leastNoise     = 0.5  // of its variance is left, however well a few pods' means agree
	usualTime      = 0.1  // seconds, and
	usualDeviation = 0.5  // in its logarithm, for a forecast that has seen no request
	medianShare    = 0.8  // of its mean is the median of a sequential test's length
	enoughEvents   = 10   // for a share to show how pods differ
	thinMemory     = 0.8  // of a stratum's past, kept at each step for when the old pods serve none of it
	thinStep       = 10   // requests in a step, under which that past is the better guess at their histogram
	loadMemory     = 0.8  // of the counts, kept at each step for the measured shares: about five steps' worth
)

// Standard errors, where no budget is spent: these only withhold a verdict, or choose what is compared.
const (
	likely  = 1.645 // one time in twenty by chance: enough to hold a small phase, or to let it go
	suspect = 2.5   // one in 160: holds a pass
	clearly = 3.1   // one in 1,000: says that harm is steady, or that two old groups differ
	outlier = 3.5   // one in 4,000 steps of a pod: a burst
)

// Buckets that hide a change, where there is no sum.
const (
	ordinaryBucket = 5     // the most that one edge is times the last in the clients' default buckets
	ordinaryFirst  = 0.005 // where their first one ends, in seconds
	fewNeighbours  = 10    // requests, to show that a bucket's contents reach one of its edges
	hiddenShift    = 2.5   // tolerances moved at an edge, while the quantile seems to stay
	coarseBucket   = 6     // tolerances in one bucket, from which a warning is due
	coarseShare    = 0.99  // of requests in one bucket, likewise
)

// MaxStrata is how many strata are told apart. It fits a word with a bit for each.
const MaxStrata = 48

// nothing is the count below which there were no requests, but for rounding.
const nothing = 1e-6
