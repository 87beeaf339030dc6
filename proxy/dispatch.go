package proxy

import (
	"slices"

	"bfproxy/internal/command"
	"bfproxy/internal/resp"
	"bfproxy/passthrough"
	"bfproxy/translate"
)

// dispatch takes one command from the client.
func (s *session) dispatch(cmd *translate.Command) {
	r, handling := s.round, cmd.Spec.Handling
	if silent := s.repliesOff || s.skipReply; silent != r.silent || r.commands >= s.roundLimit ||
		r.fence == translate.BeforeAll || (r.fence == translate.BeforeWrites && !cmd.Spec.ReadOnly) {
		if s.flush(); s.closing {
			return
		}
		r.silent = silent
	}
	s.skipReply = false
	r.count(cmd.Spec)

	switch {
	case handling == command.HangUp:
		s.closing = true
		return
	case handling == command.Quit:
		s.flush()
		s.transaction, s.closing = nil, true
		s.reply(resp.OK)
		return
	case !s.admitted && !s.admit(cmd):
		return
	}
	if len(r.ops) == 0 || s.caller.Topology == nil {
		topology, err := s.backend.Topology()
		if err != nil {
			s.reply(passthrough.Unavailable(err))
			return
		}
		s.caller.Topology = topology
	}
	r.merges, r.gathers = !s.caller.Topology.Cluster && s.bridge == nil, s.bridge == nil
	switch {
	case s.subscribed && s.protocol() == resp.RESP2 && s.refuseWhileSubscribed(cmd):
	case s.transaction != nil && (handling != command.Reset || len(cmd.Args) > 1):
		s.transact(cmd)
	case handling == command.Items && cmd.Spec.Accepts(len(cmd.Args)):
		s.planItems(cmd)
	case !cmd.Spec.Accepts(len(cmd.Args)) || !s.changeConnection(cmd):
		s.planCommand(cmd)
	}
}

// changeConnection runs the commands that later ones must find done.
func (s *session) changeConnection(cmd *translate.Command) bool {
	var run func(*translate.Command) resp.Value
	switch cmd.Spec.Handling {
	case command.Multi:
		s.transaction = new(transaction)
		return true
	case command.Auth:
		run = s.auth
	case command.Hello:
		run = s.hello
	case command.Select:
		run = s.selectDatabase
	case command.Reset:
		run = s.resetConnection
	case command.Watch:
		run = s.watchKeys
	case command.Unwatch:
		run = s.unwatch
	case command.Wait:
		run = s.waitForReplicas
	case command.Client:
		if s.tracking && s.caller.Topology.Cluster && len(cmd.Args) == 3 && resp.Is(cmd.Args[1], "caching") {
			// It must come just before the next command, on a node that is not yet known.
			s.caching = slices.Clone(cmd.Wire)
			s.reply(resp.OK)
			return true
		}
		run = s.clientSetting(cmd)
	}
	if run == nil {
		return false
	}
	if s.flush(); !s.closing {
		s.reply(run(cmd))
		s.flush()
	}
	return true
}

func (s *session) planItems(cmd *translate.Command) {
	r := s.round
	if refusal := s.parseItems(&r.plan, cmd); refusal != nil {
		s.reply(refusal)
		return
	}
	f := footprint{keys: cmd.Keys, segments: true, script: true, items: true, write: !cmd.Spec.ReadOnly}
	if last := r.lastOp(); last != nil && last.group != nil && last.group.Adds >= maxGroupAdds {
		s.flush()
		s.planItems(cmd)
		return
	}
	if sender := r.joinGroup(cmd.Key()); sender != nil {
		if g := sender.group; f.write && g.Adds == r.items.Len() { // its first add
			r.order.nowWrites(r.ops, g.Key)
		}
		s.noteBridged(&r.plan, cmd)
		return
	}
	if !s.makeRoom(&f) {
		s.planItems(cmd)
		return
	}
	s.caller.Remember(cmd.Key())
	r.startGroup(cmd.Key())
	s.noteBridged(&r.plan, cmd)
	s.added(&f)
}

func (s *session) parseItems(p *plan, cmd *translate.Command) (refusal resp.Value) {
	if translate.IsSegmentName(cmd.Key()) {
		return translate.ErrReservedKey
	}
	return s.translator.ParseItems(cmd, &p.items)
}

// makeRoom reports whether a command can join the round. If not, it has ended the round.
func (s *session) makeRoom(f *footprint) bool {
	r := s.round
	unsettled := r.untidy.MayBeRenamed(f.keys) && (f.segments || slices.ContainsFunc(f.keys, s.caller.HasSeen))
	if !unsettled && r.order.admit(r.ops, f, s.caller.Topology.Cluster) && (f.items || !s.endsForMirror(f.write)) {
		return true
	}
	s.flush()
	return false
}

func (s *session) added(f *footprint) {
	r := s.round
	r.order.record(r.ops, f, s.caller.Topology.Cluster)
	if s.caching != nil {
		r.lastOp().preface, s.caching = s.caching, nil
	}
}

// planCommand adds any command without items to the round.
func (s *session) planCommand(cmd *translate.Command) {
	r, handling := s.round, cmd.Spec.Handling
	cluster := s.caller.Topology.Cluster
	blocks := cmd.Spec.Blocks(cmd.Args) || handling == command.Unknown
	behindFilter := cluster && handling == command.Lifetime && len(cmd.Keys) == 1 &&
		cmd.Spec.Accepts(len(cmd.Args)) && r.order.followsFilter(cmd.Key())
	f := footprint{keys: cmd.Keys, segments: behindFilter || handling == command.Filter, write: !cmd.Spec.ReadOnly}
	// A command on all keys, or one that looks at them as it is translated, must
	// find the earlier ones done, second tries included.
	if blocks || handling == command.Migrate || (f.write && cmd.Spec.Spread.FansOut()) || cmd.Spec.Name == "swapdb" {
		s.flush()
	} else {
		s.makeRoom(&f)
	}
	if s.closing {
		return
	}

	var step *translate.Step
	if behindFilter {
		step = s.caller.BehindFilter(cmd)
	} else {
		step = s.stepFor(cmd)
	}
	r.add(cmd, step)
	s.noteBridged(&r.plan, cmd)
	if step != nil {
		r.fence = max(r.fence, step.Fence)
		for i := range step.Requests {
			request := &step.Requests[i]
			f.script = f.script || request.Script != nil
			f.segments = f.segments || len(request.ScriptKeys) > len(cmd.Keys)
		}
	}
	s.added(&f)
	if r.blocks = blocks; blocks {
		s.flush()
	}
}

// stepFor returns the step that answers a command, in a transaction or not.
// Nil means that the command and its reply pass unchanged.
func (s *session) stepFor(cmd *translate.Command) *translate.Step {
	if refusal := s.refusal(cmd); refusal != nil {
		return translate.Answer(refusal)
	}
	if !cmd.Spec.Accepts(len(cmd.Args)) {
		return nil // Redis says so in its own words
	}
	switch cmd.Spec.Handling {
	case command.Unknown:
		return s.unknownCommand()
	case command.Describe:
		return s.describeModule(cmd)
	case command.Cluster:
		return s.clusterCommand(cmd)
	case command.Client:
		return s.clientCommand(cmd)
	case command.Subscription:
		return s.subscription(cmd)
	case command.Monitor:
		return s.monitor(cmd)
	}
	if s.caller.Topology.Cluster {
		return s.acrossCluster(cmd)
	}
	return s.caller.Translate(cmd)
}

// refusal returns the error for a command that must not reach the backend.
func (s *session) refusal(cmd *translate.Command) resp.Value {
	switch handling := cmd.Spec.Handling; {
	case handling == command.Refused:
		return resp.Error("ERR '" + cmd.Spec.Name + "' cannot work through bfproxy: connect to the backend itself")
	case (handling == command.Items || handling == command.Filter) && !cmd.Spec.Accepts(len(cmd.Args)):
		return translate.WrongArity(cmd.Spec.Name)
	case slices.ContainsFunc(cmd.Keys, translate.IsSegmentName):
		return translate.ErrReservedKey
	case s.bridge != nil && cmd.Spec.Name == "swapdb":
		return resp.Error("ERR SWAPDB cannot be repeated for the filters alone, so bfproxy refuses it while bridged")
	}
	return nil
}

// unknownCommand keeps a client on its own connection once Redis has accepted
// a command that the table lacks, since that may have left state there.
func (s *session) unknownCommand() *translate.Step {
	return amended(func(reply resp.Value) resp.Value {
		if !reply.IsError() {
			s.keepsPrivate = true
			s.updatePinning()
		}
		return reply
	})
}
