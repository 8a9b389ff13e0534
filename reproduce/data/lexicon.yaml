# Signed weights on the features of docs/methods.md. Words on one line share their weights.
# Model-labelled from each word's ordinary meaning. Never fit these to ratings or effect settings.

# Height of the spectrum
bright brighter brightness brilliant: {centroid: 1, presence: 0.2}
dark darker darkness dim: {centroid: -1, presence: -0.2}
dull: {centroid: -1, presence: -0.3, attack: -0.3}
high: {centroid: 1, bass: -0.5}
low: {centroid: -1, bass: 0.5}
deep: {centroid: -1, bass: 0.8}
bass bassy boomy booming rumbling: {bass: 1, centroid: -0.5}
treble trebly: {air: 1, presence: 0.7, centroid: 0.7}
sharp: {centroid: 1, presence: 0.5, attack: 0.3}
shrill piercing: {centroid: 1, presence: 1, body: -0.3}
muffled muted veiled: {presence: -1, air: -0.7, centroid: -0.7, attack: -0.2}
warm warmer warmth: {centroid: -1, body: 0.6, presence: -0.3, roughness: -0.2}
cold icy: {centroid: 1, body: -0.6, air: 0.3}
cool: {centroid: 0.6, body: -0.6, roughness: -0.3}
airy: {air: 1, flatness: 0.4, bass: -0.3}
sparkling sparkly shimmering shiny glassy: {air: 1, centroid: 0.7, flatness: -0.3}

# Mass and balance
thick fat: {bass: 0.8, body: 0.6, spread: 0.5, centroid: -0.5}
thin slim: {bass: -0.8, body: -0.6, spread: -0.5, centroid: 0.5}
full plump: {body: 1, bass: 0.6, spread: 0.6, sustain: 0.3}
rich lush: {spread: 1, body: 0.5, mid: 0.4, sustain: 0.3}
round rounded: {body: 1, presence: -0.6, roughness: -0.4}
heavy: {bass: 1, centroid: -0.6, level: 0.4}
light: {bass: -1, centroid: 0.6, level: -0.4}
big large huge: {bass: 0.8, spread: 0.5, sustain: 0.5, level: 0.5}
small tiny: {bass: -0.8, spread: -0.5, sustain: -0.5, level: -0.5}
tinny: {bass: -1, body: -0.7, presence: 0.8, centroid: 0.5}
nasal honky: {mid: 1, presence: 0.4, bass: -0.6, spread: -0.3}
boxy: {body: 1, mid: 0.4, bass: -0.4, air: -0.5}
hollow: {spread: -0.7, presence: -0.5, bass: -0.4, mid: 0.4, sustain: 0.3}

# Texture
rough coarse: {roughness: 1, flatness: 0.5}
smooth silky: {roughness: -1, flatness: -0.4, presence: -0.4, attack: -0.3}
harsh strident: {presence: 1, roughness: 0.7, centroid: 0.5, flatness: 0.3}
gritty grainy raspy: {roughness: 1, flatness: 0.8, presence: 0.4}
hoarse husky: {flatness: 1, roughness: 0.8}
noisy: {flatness: 1, roughness: 0.4, air: 0.3}
breathy hissy: {flatness: 1, air: 0.7}
buzzy: {roughness: 1, presence: 0.7, air: 0.4}
distorted fuzzy crunchy dirty: {flatness: 1, roughness: 0.8, presence: 0.6}
raw: {roughness: 1, flatness: 0.5, presence: 0.5}
pure: {flatness: -1, roughness: -0.7, spread: -0.6}
clean: {flatness: -1, roughness: -0.8}
harmonious consonant: {roughness: -1, flatness: -0.7}
dissonant: {roughness: 1, flatness: 0.3}
complex: {spread: 1, flatness: 0.6, roughness: 0.6}
simple: {spread: -1, flatness: -0.6, roughness: -0.6}
clear: {centroid: 0.6, presence: 0.4, flatness: -0.6, roughness: -0.4, modulation: 0.4}
silvery: {centroid: 1, flatness: -0.5, roughness: -0.5}
muddy turbid murky: {centroid: -0.8, bass: 0.6, flatness: 0.4, roughness: 0.4, modulation: -0.4}
metallic: {presence: 1, centroid: 0.6, air: 0.5, roughness: 0.4}
brassy: {presence: 1, mid: 0.7, sustain: 0.3}
woody wooden: {body: 0.7, air: -0.6, sustain: -0.7, attack: 0.5}

# Force and envelope
loud louder: {level: 1, presence: 0.3}
quiet faint: {level: -1, presence: -0.3}
soft softer: {level: -0.7, presence: -0.7, centroid: -0.5, attack: -0.6, roughness: -0.4}
hard: {attack: 1, presence: 0.8, centroid: 0.4, roughness: 0.3}
strong powerful vigorous: {level: 1, bass: 0.5, spread: 0.4, attack: 0.3}
weak: {level: -1, bass: -0.5, spread: -0.4, attack: -0.3}
solid: {body: 0.8, bass: 0.7, level: 0.5, flatness: -0.3}
aggressive: {presence: 1, roughness: 0.8, attack: 0.5, level: 0.5}
crisp: {attack: 0.8, air: 0.8, presence: 0.6, modulation: 0.3}
percussive: {attack: 1, sustain: -1, modulation: 0.4}
plucky plucked: {attack: 1, sustain: -0.8, flatness: -0.2}
punchy: {attack: 1, bass: 0.6, modulation: 0.5}
sustained steady: {sustain: 1, modulation: -0.5}
ringing resonant: {sustain: 1, flatness: -0.6}

# Space: reverberation fills gaps and blunts onsets
echo echoing echoey reverberant reverb wet: {sustain: 1, modulation: -1, attack: -0.4}
spacious hall roomy: {sustain: 1, modulation: -1, attack: -0.4, spread: 0.3}
church cathedral cavernous: {sustain: 1, modulation: -1, attack: -0.6, air: -0.3}
distant far: {modulation: -0.8, attack: -0.6, air: -0.7, level: -0.7}
close near: {modulation: 0.8, attack: 0.6, air: 0.7, level: 0.7}
dry: {sustain: -1, modulation: 0.7, flatness: 0.5, body: -0.3}

# Mood
mellow: {centroid: -0.8, presence: -0.7, roughness: -0.5, attack: -0.4}
sweet: {roughness: -1, flatness: -0.7, presence: -0.3}
gentle delicate: {attack: -0.8, presence: -0.7, roughness: -0.6, level: -0.6}
soothing: {presence: -0.8, roughness: -0.8, centroid: -0.5, attack: -0.4}
calm peaceful relaxing: {roughness: -0.7, presence: -0.7, modulation: -0.5, level: -0.5}
sad: {centroid: -0.8, attack: -0.6, level: -0.5, sustain: 0.4}
happy lively: {centroid: 0.8, attack: 0.6, level: 0.5, modulation: 0.4}
haunting eerie: {sustain: 1, modulation: -0.6, attack: -0.6, body: -0.3}
