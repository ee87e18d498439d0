"""How well does a fall alarm work behind film? Here on rendered scenes, with the starter model."""

import veilcam

film = "film:layers=10"
clips = veilcam.synth(
    "veilcam-examples/engineer", people=6, actions=["fall", "sit", "lie-down"], seconds=5
)

for event in veilcam.run_watch(min(clips.parent.glob("fall/*")), simulate=film):
    print(f"{event.time:.1f} s: {event.label} {event.type}s")

falls = veilcam.score_model(clips, simulate=film).events["fall"]
print(f"{falls.chosen.caught} of {falls.events} falls, {falls.chosen.false_alarms} false alarms")
